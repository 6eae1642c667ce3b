/* Secrets: written out, in a file, or in the environment. */
#ifndef CONFIG_SECRET_H
#define CONFIG_SECRET_H

#include "base/settings.h"

/* Each appends to a struct words, unless the context is without secrets. */
setting_reader secret_inline, secret_from_file, secret_from_environment;

/* The three settings NAME, NAME_file and NAME_env. */
/* clang-format off */
#define SECRET_SETTINGS(name, offset, flags)                                                       \
    {name, secret_inline, offset, "VALUE", (flags) | SETTING_FREE_TEXT | SETTING_KEEPS_QUOTES},    \
    {name "_file", secret_from_file, offset, "/etc/paidonce/shop." name, flags},                   \
    {name "_env", secret_from_environment, offset, "NAME_OF_A_VARIABLE", flags}
/* clang-format on */

/* Turns the section's `secret` settings, which were read into `secrets`, into keys. Fails if there
 * is none, or one does not suit the scheme. */
struct scheme;
struct keys;
bool secrets_to_keys(const struct settings_context *context, const struct ini_section *section,
                     struct words secrets, const struct scheme *scheme, struct keys *keys,
                     struct error *err);

#endif
