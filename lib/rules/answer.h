/* The [answer] section: the body without which a provider counts a delivery as failed. */
#ifndef RULES_ANSWER_H
#define RULES_ANSWER_H

#include "document/document.h"
#include "signature/signed_text.h"

struct answer {
    struct signed_text body; /* literals and fields; none if the provider takes any answer */
    const char *content_type;
};

bool answer_read(const struct settings_context *context, const struct ini_section *section,
                 struct answer *answer, struct error *err);

/* The answer to a verified request, in the arena, or NULL if there is no such section. Its fields
 * are percent-escaped, so that they stay text in any type of content. */
const char *answer_make(struct arena *arena, const struct answer *answer, enum body_format format,
                        struct span request);

#endif
