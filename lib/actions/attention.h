/* The remedies for an item of `attention` that move no money. */
#ifndef ACTIONS_ATTENTION_H
#define ACTIONS_ATTENTION_H

#include "actions/action.h"

struct attachment {
    bool settled;        /* the order stands on the payment */
    const char *message; /* what came of it, for the person */
};

/* Says that a payment is for an order, and enough for it. */
bool action_attach(struct action action, const struct source *source, const char *payment,
                   const char *order, struct attachment *attachment, struct error *err);

/* Closes an item. `*closed` is false if it was closed already. */
bool action_resolve(struct action action, const char *item, bool *closed, struct error *err);

#endif
