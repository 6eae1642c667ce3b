/* A sample subscription's life, as the samples that would tell of it. */
#ifndef SAMPLE_SUBSCRIPTION_LIFE_H
#define SAMPLE_SUBSCRIPTION_LIFE_H

#include "sample/sample.h"

enum { LIFE_STEPS = 5 };
extern const char *const life_steps[LIFE_STEPS];

/* From the start of today up to and with the step of that name. `model` has the subscription's id,
 * its reference as the order, the price and the time. What the provider's rules cannot say is left
 * out. */
struct samples sample_life(struct arena *arena, struct reading reading, struct keys keys,
                           const char *url, struct sample model, const char *last_step);

#endif
