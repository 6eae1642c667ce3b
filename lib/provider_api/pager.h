/* Goes through the answers to one [list] or [lookup], a page at a time, and takes their objects. */
#ifndef PROVIDER_API_PAGER_H
#define PROVIDER_API_PAGER_H

#include "provider_api/client.h"

struct api_pager {
    const struct api_request *request;
    const char *id;             /* for {id}; may be NULL */
    struct json_object *parent; /* the object that led to a look-up; may be NULL */
    int64_t since, until;       /* a list's period, in unix seconds; paging may lower its end */
    struct buffer position;     /* what asks for the next page; empty for the first */
    bool finished;

    struct buffer last_page; /* a hash of each of its objects */
    int stale_pages;         /* in a row, that had only objects of the page before */
};

/* Fetches the next page and takes its objects. After a failure, the same page is next. */
bool api_pager_next(struct reconciliation *run, struct api_pager *pager, struct error *err);

/* Only fetches it. The result is as that of api_get. */
struct json_object *api_pager_fetch(struct reconciliation *run, struct arena *arena,
                                    const struct api_pager *pager, struct error *err);

/* Leaves the pager before its first page. */
void api_pager_free(struct api_pager *pager);

#endif
