/* The topics of jobs, and the patterns that name them. */
#ifndef CONFIG_TOPIC_H
#define CONFIG_TOPIC_H

#include "base/settings.h"

/* Checks that `*pattern`, in which * stands for any text, can match a topic, and puts it into the
 * letter case that topics have. The type in event.TYPE keeps its own. */
bool topic_pattern_read(struct arena *arena, const char **pattern, struct error *err);

/* Readers of a struct words: patterns of topics, and patterns of a provider's event types. */
setting_reader setting_topics, setting_event_types;

#endif
