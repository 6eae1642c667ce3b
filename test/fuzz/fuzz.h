/* What every fuzz target shares. */
#ifndef FUZZ_H
#define FUZZ_H

#include "base/buffer.h"
#include "base/memory.h"

#include <assert.h>
#include <stdint.h>
#include <string.h>

/* The input is followed by a NUL, and the arena is freed afterwards. */
static void fuzz(struct arena *arena, struct span input);

/* Splits off what precedes the first NUL. */
static inline const char *fuzz_take(struct span *input) {
    const char *text = input->data;
    size_t used = strlen(text) + (strlen(text) < input->size);
    *input = (struct span){text + used, input->size - used};
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    fuzz(&arena, (struct span){arena_copy(&arena, (const char *)data, size), size});
    arena_free(&arena);
    return 0;
}

#endif
