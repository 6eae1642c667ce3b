/* What a provider file says of the provider's API: [api], [list NAME], [lookup NAME] and
 * [object NAME]. docs/provider-apis.md has the format. */
#ifndef RULES_API_DESCRIPTION_H
#define RULES_API_DESCRIPTION_H

#include "rules/expression.h"
#include "signature/signature.h"

/* As `for_each`: the list is asked about each order that is still to be paid, or about each that
 * was lately paid by a payment of which no amount is known. */
#define API_UNPAID_ORDERS "@unpaid_orders"
#define API_PAID_ORDERS "@paid_orders"

/* As `url`: the provider runs on the user's own server, so the source must say where. */
#define API_OWN_URL "@api_url"

/* Starts the type of an event that no webhook has, and that nobody can subscribe to. */
#define API_TYPE_PREFIX "api."

struct api_auth {
    enum { AUTH_BEARER, AUTH_BASIC, AUTH_HEADER, AUTH_OAUTH } kind;
    const char *where;  /* the header's name, or the path that gives a token */
    const char *prefix; /* a word before the key in that header; or NULL */
};

/* How the next page of a list is asked for. */
struct api_next {
    enum { NEXT_UNSET, NEXT_NONE, NEXT_LAST_ID, NEXT_CURSOR, NEXT_PAGE, NEXT_OFFSET } kind;
    const char *parameter;
    const char *cursor; /* a pointer into the answer */
};

struct api_paging {
    struct api_next next;
    struct conditions more; /* on the answer; none: while there are items, or a cursor */
};

/* What becomes of a run when a list is refused: it fails, goes on with a warning, or goes on. */
enum api_need { LIST_REQUIRED, LIST_MISSED, LIST_OPTIONAL };

/* A [list] or a [lookup]. */
struct api_request {
    const struct ini_section *section;
    const char *path;    /* with placeholders */
    const char *items;   /* a pointer into the answer, without the * of a list; NULL: all of it */
    bool has_many;       /* `items` is a list */
    const char *confirm; /* a pointer to what must equal the id; or NULL */
    const char *kind;    /* of its objects; NULL if they are webhook bodies as they stand */
    struct conditions conditions; /* that an object must meet to be taken */
    struct api_paging paging;
    bool is_for_subscriptions;
    const char *instead_of; /* another of its kind, which it stands in for; or NULL */

    /* Of a look-up. */
    struct words reasons, ids;
    const char *id_prefix;
    bool splits_id; /* the id is several, joined by colons */
    /* How else than by a 404 the API says that it does not know the id. */
    int64_t unknown_status;
    struct conditions unknown_if;

    /* Of a list. */
    bool is_list, is_newest_first;
    bool is_posted; /* the path's query goes in the body, as a JSON object */
    enum api_need need;
    struct expression time; /* of an object, in the sense of the list's period */
    int64_t look_back_s, window_s, delay_s;
    const char *for_each, *for_each_id; /* a path, and a pointer into its answer */
};

struct api_requests {
    struct api_request *items;
    size_t count;
};

/* An [object]: one event or look-up that an object of its kind may give. */
struct api_object {
    const struct ini_section *section;
    const char *kind;
    const char *each; /* a pointer with a *, to parts that are each taken as the object; or NULL */
    struct conditions conditions;
    const char *instead_of; /* a list; the section applies only while that is unread. Or NULL */
    const char *type;       /* with placeholders; NULL if the object is an event already */
    struct expression time;
    bool is_timed_now;
    const char *envelope;           /* JSON; NULL if it makes no event */
    const char *lookup, *lookup_id; /* a reason and a pointer; or NULL */
};

struct api {
    const struct ini_section *section;
    const char *url; /* NULL: the provider has no API that is known here */
    const char *test_url;
    struct api_auth auth;
    struct headers headers;
    const char *owner_header;   /* that has a request made for a connected account; or NULL */
    const char *version_header; /* of an answer, for @version; or NULL */
    int64_t reach_s;            /* how far back its records go; 0 if there is no limit */
    bool omits_empty_lists;
    bool mixes_modes;  /* one key lists both live and test objects */
    const char *store; /* where an event names its store, if one key lists several; or NULL */
    const char *envelope;
    struct api_paging paging;
    struct api_requests lists, lookups;
    struct {
        struct api_object *items;
        size_t count;
    } objects;
};

/* Whether the section is one of the four. */
bool api_takes_section(const struct ini_section *section);

/* Reads it on top of what is inherited. */
bool api_read_section(const struct settings_context *context, const struct ini_section *section,
                      struct api *api, struct error *err);

/* Once all is read: hands down what [api] says for all, and checks that the sections fit. */
bool api_complete(struct api *api, struct error *err);

/* Leaves out the lists and look-ups that only a source with subscriptions needs. */
void api_drop_subscriptions(struct api *api);

/* What the look-up puts for {id}, or NULL if it is not for this reason and id. */
const char *api_lookup_id(const struct api_request *lookup, const char *reason, const char *id);

/* Whether any look-up is for them. With a NULL id, whether any is for that reason. */
bool api_has_lookup(const struct api *api, const char *reason, const char *id);

/* NULL if there is no [list] of that name. */
const struct api_request *api_find_list(const struct api *api, const char *name);

#endif
