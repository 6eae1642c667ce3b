/* What each page reads. */
#ifndef CONSOLE_PAGES_H
#define CONSOLE_PAGES_H

#include "console/visit.h"

enum page_needs {
    PAGE_NEEDS_SNAPSHOT, /* it is read within a read-only transaction */
    PAGE_BEARS_OUTAGE,   /* likewise, but it has something to say without a database too */
    PAGE_CONNECTS_ITSELF,
};

struct page {
    const char *name; /* in ?page=, and of its template */
    const char *title;
    bool (*read)(struct visit *visit, struct error *err); /* CAUSE_INPUT for a bad parameter */
    enum page_needs needs;
};

/* NULL if there is none. */
const struct page *pages_find(const char *name);

/* The days in the parameters `from` and `to`, both included, as times of which `to` is not. */
bool pages_period(struct visit *visit, const char **from, const char **to, struct error *err);

/* Gives each row of `attention` the member advice_ADVICE, by which its template chooses a form. */
void pages_mark_advice(struct visit *visit);

#endif
