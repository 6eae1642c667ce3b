/* The values of a layout, as one row of a file has them. */
#ifndef PROVIDER_EXPORT_ROW_CELLS_H
#define PROVIDER_EXPORT_ROW_CELLS_H

#include "provider_export/cell_format.h"

struct row_cells {
    struct arena *arena; /* for texts that are joined, or taken out of JSON */
    struct words cells;
};

/* A term's cell or literal; "" if it is empty, or the file has no such column. */
const char *row_term(struct row_cells row, const struct cell_term *term);

/* The first alternative whose terms are all there, joined by ':'; else "". */
const char *row_text(struct row_cells row, struct cell_value value);

/* The first term of an amount that is there, or "". An empty cell in a sum counts as zero. */
const char *row_figure(struct row_cells row, struct cell_value value);

bool row_meets(struct row_cells row, struct cell_conditions conditions);

#endif
