#include "config/alerts.h"

const struct alerts_config alerts_defaults = {
    .poller_silence_s = 35 * 60, /* two missed runs of a cron that fires every 15 minutes */
    .window_s = 20 * 60,
    .failures = 5, /* some providers give up on a delivery after so many tries */
    .duplicates = 100,
    .job_age_s = 30 * 60,
    .spool_age_s = 10 * 60,
};

#define AT(member) offsetof(struct alerts_config, member)
const struct setting alerts_settings[] = {
    {"poller_silence", setting_duration, AT(poller_silence_s), "35m", 0},
    {"window", setting_duration, AT(window_s), "20m", 0},
    {"failures", setting_count, AT(failures), "5", 0},
    {"duplicates", setting_count, AT(duplicates), "100", 0},
    {"job_age", setting_duration, AT(job_age_s), "30m", 0},
    {"spool_age", setting_duration, AT(spool_age_s), "10m", 0},
    {0},
};

const struct retention_config retention_defaults = {0};

const struct setting retention_settings[] = {
    {"bodies", setting_duration, offsetof(struct retention_config, bodies_s), "90d", 0},
    {"message_text", setting_duration, offsetof(struct retention_config, message_text_s), "30d", 0},
    {"attempt_output", setting_duration, offsetof(struct retention_config, attempt_output_s), "30d",
     0},
    {"jobs", setting_duration, offsetof(struct retention_config, jobs_s), "365d", 0},
    {0},
};
