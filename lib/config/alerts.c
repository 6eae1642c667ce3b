#include "config/alerts.h"

/* Two missed runs of a cron that fires every 15 minutes, and some slack. */
const struct alerts_config alerts_defaults = {.poller_silence_s = 35 * 60};

const struct setting alerts_settings[] = {
    {"poller_silence", setting_duration, offsetof(struct alerts_config, poller_silence_s), "35m",
     0},
    {0},
};

const struct retention_config retention_defaults = {0};

const struct setting retention_settings[] = {
    {"bodies", setting_duration, offsetof(struct retention_config, bodies_s), "90d", 0},
    {0},
};
