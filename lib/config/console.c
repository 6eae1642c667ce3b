#include "config/console.h"

#include "config/secret.h"

#include <string.h>

enum { LEAST_PASSWORD_SIZE = 12 };

const struct console_config console_defaults = {.user = "admin"};

#define AT(member) offsetof(struct console_config, member)
const struct setting console_settings[] = {
    {"actions", setting_flag, AT(actions), "yes", 0},
    {"user", setting_text, AT(user), "admin", 0},
    SECRET_SETTINGS("password", AT(passwords), 0),
    {0},
};

bool console_check(const struct console_config *console, const struct ini_section *section,
                   struct error *err) {
    if (strchr(console->user, ':') != NULL || *console->user == '#')
        return INI_FAIL(err, section, "user", "may not hold a colon, or start with #");
    if (console->passwords.count > 1)
        return INI_FAIL(err, section, "password", "is given in more than one way; keep one");
    return console->passwords.count == 0 ||
           strlen(console->passwords.items[0]) >= LEAST_PASSWORD_SIZE ||
           INI_FAIL(err, section, "password",
                    "is too short, and could be guessed; use at least %d characters",
                    LEAST_PASSWORD_SIZE);
}
