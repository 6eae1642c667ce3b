/* Text as people type and paste it. Results are in the arena. */
#ifndef REPORT_TYPED_H
#define REPORT_TYPED_H

#include "base/text.h"

/* Trimmed, and with a space for each tab, line end or other control character. */
const char *typed_line(struct arena *arena, struct span text);

/* Likewise, and also without invisible characters, and with plain hyphens and spaces. */
const char *typed_plain(struct arena *arena, const char *text);

/* The ids that the text may stand for: itself first and, for "Order #A-1001.", A-1001 last. */
struct words typed_ids(struct arena *arena, const char *text);

#endif
