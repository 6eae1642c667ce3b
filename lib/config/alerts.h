/* The [alerts] and [retention] sections: what the poller watches over, and what it forgets. */
#ifndef CONFIG_ALERTS_H
#define CONFIG_ALERTS_H

#include "base/settings.h"

struct alerts_config {
    int64_t poller_silence_s; /* after which health fails */
    int64_t window_s;         /* of quiet that ends a run; and in which duplicates are counted */
    int64_t failures, duplicates;
    int64_t job_age_s, spool_age_s;
};

extern const struct alerts_config alerts_defaults;
extern const struct setting alerts_settings[];

struct retention_config {
    int64_t bodies_s, message_text_s, attempt_output_s, jobs_s; /* 0: for ever */
};

extern const struct retention_config retention_defaults;
extern const struct setting retention_settings[];

#endif
