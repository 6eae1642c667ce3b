/* A request as a signature sees it, and the text that a scheme makes of it. */
#ifndef SIGNATURE_MESSAGE_H
#define SIGNATURE_MESSAGE_H

#include "document/document.h"
#include "signature/primitives.h"
#include "signature/scheme.h"

struct header {
    const char *name;
    const char *value;
};

struct headers {
    struct header *items;
    size_t count;
};

/* The first header of that name, or NULL. Letter case does not count, and - is the same as _,
 * since CGI spells them alike. */
const char *headers_find(struct headers headers, const char *name);

/* What a signature may cover. Everything is borrowed. */
struct signed_message {
    struct headers headers;
    struct span body;
    const char *url;           /* as registered with the provider */
    const char *query;         /* of this request, as it came and without the ?; may be NULL */
    struct span certified_key; /* from the certificate that it names, once that is checked */
    const struct item *item;   /* of the parsed body, for a scheme that signs fields or {json} */
};

/* What goes into the signed text besides the message. The texts may be NULL. */
struct stamp {
    const char *timestamp, *id;
    struct span secret;
};

/* The signed text, filled in. It borrows from the message, the stamp and the arena. */
struct pieces message_pieces(struct arena *arena, const struct scheme *scheme,
                             struct signed_text text, const struct signed_message *message,
                             struct stamp stamp);

/* What follows the ? of a URL, up to any #, in the arena. NULL if there is no ?, or no URL. */
const char *url_query(struct arena *arena, const char *url);

/* The URL with that query, which may be NULL or empty, in place of its own query and fragment. */
const char *url_with_query(struct arena *arena, const char *url, const char *query);

#endif
