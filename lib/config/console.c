#include "config/console.h"

const struct setting console_settings[] = {
    {"actions", setting_flag, offsetof(struct console_config, actions), "yes", 0},
    {0},
};
