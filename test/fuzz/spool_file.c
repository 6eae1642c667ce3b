/* A spool file. */
#include "fuzz.h"
#include "spool/spool.h"

static void fuzz(struct arena *arena, struct span input) {
    struct spooled request;
    if (spool_parse(arena, input, &request, &(struct error){0}))
        assert(request.source != NULL && request.body.size < input.size);
}
