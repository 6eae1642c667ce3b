/* The money and the details of an event, as its rule finds them. */
#ifndef RULES_EVENT_VALUES_H
#define RULES_EVENT_VALUES_H

#include "rules/event.h"

/* The amount with its currency and tax, and what else it counts for. Fails with CAUSE_UNREADABLE.
 */
bool event_read_money(const struct provider *provider, const struct subject *subject,
                      struct event *event, struct error *err);

/* The aliases, and the details that are no money. A reason and a deadline also go into the note. */
void event_read_details(const struct subject *subject, struct event *event);

#endif
