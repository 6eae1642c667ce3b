/* What each page reads. */
#ifndef CONSOLE_PAGES_H
#define CONSOLE_PAGES_H

#include "console/visit.h"

enum page_needs {
    PAGE_NEEDS_SNAPSHOT, /* it is read within a read-only transaction */
    PAGE_BEARS_OUTAGE,   /* likewise, but it has something to say without a database too */
    PAGE_CONNECTS_ITSELF,
};

/* Reading fails with CAUSE_INPUT for a damaged link. With CAUSE_USAGE, for a slip in the page's own
 * form, the page is still shown, and has the message as `slip`. */
struct page {
    const char *name; /* of its template, and but for a form in ?page= */
    const char *title;
    bool (*read)(struct visit *visit, struct error *err);
    enum page_needs needs;
};

/* NULL if there is none. */
const struct page *pages_find(const char *name);

#endif
