/* The [console] section. */
#ifndef CONFIG_CONSOLE_H
#define CONFIG_CONSOLE_H

#include "base/settings.h"

struct console_config {
    bool actions; /* else it only reads */
};

extern const struct setting console_settings[];

#endif
