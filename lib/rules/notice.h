/* A [notice NAME] section: a request that proves nothing by itself, and only names an object for
 * the poller to fetch from the provider's API. */
#ifndef RULES_NOTICE_H
#define RULES_NOTICE_H

#include "rules/api_description.h"

/* A parameter of the URL's query reads as a member of the body whose name starts with this. */
#define NOTICE_QUERY_MARK "?"

struct notice_rule {
    const struct ini_section *section;
    bool is_unsigned; /* it is for requests without a signature, and for no other */
    enum body_format format;
    struct conditions conditions;
    struct expression id;   /* not set: the request is acknowledged, and nothing is fetched */
    struct expression show; /* in place of an id: it is shown, once for each value of this */
    const char *pattern;    /* a POSIX extended regular expression, for the whole id */
    const char *example;    /* of an id, for `send` */
    struct words subscribe; /* what `init` says to tick at the provider */
    const char *lookup;     /* the reason of the look-ups that fetch it */
};

struct notice_rules {
    struct notice_rule *items; /* in the order in which they are tried */
    size_t count;
};

/* Adds a section to `rules`, in the place of one of the same name, or else before those of the file
 * that its own extends. */
bool notice_rules_read(const struct settings_context *context, const struct ini_section *section,
                       struct notice_rules *rules, struct error *err);

/* Once all is read: checks that the API has a look-up for each. */
bool notice_rules_check(struct notice_rules rules, const struct api *api, struct error *err);

bool notice_rules_take_unsigned(struct notice_rules rules);

/* Whether the provider's usual notice, which is the first with an id, is unsigned. */
bool notice_rules_need_no_secret(struct notice_rules rules);

struct notice_request {
    struct span body;
    const char *query; /* of the URL, without its ?; may be NULL */
    bool is_signed;    /* its signature or token holds */
};

/* The lookup of `paidonce probe`'s notice, for which nothing is fetched. */
#define NOTICE_PROBE_LOOKUP ""
/* That of a notice which is only shown. Its id says what it is. */
#define NOTICE_SHOW_LOOKUP "?"

struct notice {
    const struct notice_rule *rule; /* NULL: the request is no notice */
    const char *lookup, *id;        /* NULL: there is nothing to fetch */
};

/* Finds the first section that applies. Fails with CAUSE_BAD_NOTICE if its id is missing or has
 * another form, and with CAUSE_TOO_LARGE for a body that would take too much memory to parse. */
bool notice_read(struct arena *arena, struct notice_rules rules, struct notice_request request,
                 struct notice *notice, struct error *err);

#endif
