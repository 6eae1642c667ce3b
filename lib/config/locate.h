/* Where the configuration is, and where it must not be. */
#ifndef CONFIG_LOCATE_H
#define CONFIG_LOCATE_H

#include "base/error.h"
#include "base/memory.h"

/* The first of: `given` (may be NULL); $PAIDONCE_CONFIG; paidonce.ini in the folder of `program`
 * (argv[0]) or the three above, skipping those that anyone can write to;
 * /etc/paidonce/paidonce.ini; the user's own paidonce.ini in the current folder. NULL, with
 * CAUSE_CONFIG, if there is none. */
const char *config_locate(struct arena *arena, const char *given, const char *program,
                          struct error *err);

/* Fails with CAUSE_CONFIG if the absolute `path` lies under `document_root` (may be NULL), from
 * where the web server would hand it to anyone. */
bool config_is_private(const char *path, const char *document_root, struct error *err);

#endif
