/* From an object of a provider's API to the webhook bodies that would have told of it, so that the
 * provider's rules decide as ever. */
#ifndef RULES_API_OBJECT_H
#define RULES_API_OBJECT_H

#include "rules/api_description.h"

/* What one [object] section makes of an object. */
struct api_step {
    const struct api_object *section;
    struct json_object *object; /* borrowed: the object, or with `each` a part of it */
    const char *body;           /* NULL if the section only has something looked up */
    const char *id; /* of the event, for a provider whose webhooks have it in a header */
};

/* Of an answer. Either may be NULL. */
struct api_origin {
    const char *owner;   /* the connected account that was asked for */
    const char *version; /* of the API that gave it */
};

struct api_steps {
    struct api_step *items;
    size_t count;
};

/* The steps for `item.object`, in the order in which to take them. `item.root` is the object that
 * led to it, and `owner` the connected account that it was fetched for; either may be NULL. The
 * same object gives the same bodies, unless they are timed at the moment of the fetch. Fails with
 * CAUSE_INPUT if the object lacks what a type is made of. */
bool api_object_steps(struct arena *arena, const struct api *api, const char *kind,
                      struct item item, struct api_origin origin, struct api_steps *steps,
                      struct error *err);

/* The time that the expression finds in the object, in unix seconds; 0 if there is none. */
int64_t api_object_time(struct arena *arena, const struct expression *time, struct item item);

#endif
