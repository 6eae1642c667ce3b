/* Goes through the answers to one [list] or [lookup], a page at a time. */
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
    /* To find a circle of any length: the page whose number was last a power of two. */
    uint64_t pages, landmark;
    int landmark_returns;
};

struct api_page {
    struct json_object *answer;
    struct selection objects; /* all that it has */
    struct selection
        chosen;       /* those that are new, of the period, and meet the request's conditions */
    uint64_t *hashes; /* of `objects` */
    bool is_stale;
    int64_t first_at, last_at; /* the times of the first and last objects that have one; else 0 */
};

/* The answer for the page that the pager stands at, as from api_get. */
struct json_object *api_pager_fetch(struct api_client *client, struct arena *arena,
                                    const struct api_pager *pager, struct error *err);

/* Fetches that page and finds its objects. The caller puts page->answer, also after a failure. */
bool api_pager_read(struct api_client *client, struct arena *arena, const struct api_pager *pager,
                    struct api_page *page, struct error *err);

/* Moves past the page that was read, or sets pager->finished. */
bool api_pager_advance(const struct api_client *client, struct arena *arena,
                       struct api_pager *pager, const struct api_page *page, struct error *err);

/* Fails with the fault, after the names of the source and the section. */
bool api_pager_fail(const struct api_client *client, const struct api_pager *pager,
                    enum cause cause, const char *fault, struct error *err);

/* Leaves the pager before its first page. */
void api_pager_free(struct api_pager *pager);

#endif
