/* The [console] section. */
#ifndef CONFIG_CONSOLE_H
#define CONFIG_CONSOLE_H

#include "base/settings.h"

struct console_config {
    bool actions; /* else it only reads */

    /* The login that `paidonce serve` asks for. Without a password, it serves no console. */
    const char *user;
    struct words passwords; /* none or one */
};

extern const struct console_config console_defaults;
extern const struct setting console_settings[];

bool console_check(const struct console_config *console, const struct ini_section *section,
                   struct error *err);

#endif
