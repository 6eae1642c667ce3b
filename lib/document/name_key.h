/* The words of a spreadsheet are compared by their keys: without letter case, accents, spaces and
 * punctuation, and cut to size. */
#ifndef DOCUMENT_NAME_KEY_H
#define DOCUMENT_NAME_KEY_H

#include "base/text.h"

enum { NAME_KEY_SIZE = 128 };
char *name_key(const char *name, char key[NAME_KEY_SIZE]); /* returns `key` */

/* The keys of patterns, in which * stands for any text; and whether one of those fits a name. */
struct words keys_of(struct arena *arena, struct words names);
bool keys_match(struct words keys, const char *name);

#endif
