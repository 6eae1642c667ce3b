/* Text from a template in templates/ and a JSON value, for a terminal or a browser.
 *
 *     {{name}}              the member, escaped: there is no way to insert one as it is
 *     {{name|filter}}       first passed through url, time, age, words or lines
 *     {{#name}}..{{/name}}  once for each element of an array, or once if the member is set
 *     {{?name}}..{{/name}}  once if it is set and not empty
 *     {{^name}}..{{/name}}  once if it is absent, null, false, 0 or empty
 *     {{>name}}             another template
 *
 * A name is looked up in the innermost object that has it. */
#ifndef REPORT_TEMPLATE_H
#define REPORT_TEMPLATE_H

#include "base/buffer.h"
#include "base/embedded.h"
#include "base/json.h"

struct templates {
    const struct embedded_file *files;
    void (*escape)(struct buffer *out, const char *text);
};

void template_render(struct templates templates, const char *name, struct json_object *data,
                     struct buffer *out);

/* Those in lib/report/templates/, which write out control characters. */
struct templates template_plain(void);
/* Renders one of them to standard output. */
void template_print(const char *name, struct json_object *data);

#endif
