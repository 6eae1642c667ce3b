/* The console's answers, from the templates in templates/. */
#ifndef CONSOLE_HTML_H
#define CONSOLE_HTML_H

#include "base/json.h"
#include "http/exchange.h"

/* The status and the headers that every answer has, after `more_headers`, which end in CRLF. */
void html_send_head(struct exchange *exchange, const char *status, const char *more_headers);

void html_send(struct exchange *exchange, const char *status, const char *template,
               struct json_object *data);

#endif
