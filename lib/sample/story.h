/* What can become of one payment, as the samples that would tell of it. */
#ifndef SAMPLE_STORY_H
#define SAMPLE_STORY_H

#include "sample/sample.h"

enum { STORIES = 7 };
extern const char *const story_names[STORIES];

/* The id of a story's refund is the payment's and one of these. */
#define STORY_PART_REFUND "_part"
#define STORY_LAST_REFUND "_rest"

/* The refunds that earlier stories have made of the payment. */
struct story_past {
    bool has_part_refund, has_last_refund;
};

/* `paid` is the sample of the payment itself, whose id the others are made from. So a story that is
 * told again has the same ids, and a later one continues it. Fails with CAUSE_USAGE if no rule of
 * the provider can tell it. */
bool sample_story(struct arena *arena, struct reading reading, struct sample paid, const char *name,
                  struct story_past past, struct samples *samples, struct error *err);

#endif
