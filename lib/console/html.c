#include "console/html.h"

#include "base/encoding.h"
#include "report/template.h"

#include <string.h>

#define HTML_TYPE "Content-Type: text/html; charset=utf-8\r\n"

extern const struct embedded_file console_templates[];

/* Safe in text and within quoted attributes. */
static void escape(struct buffer *out, const char *text) {
    struct buffer printable = {0};
    text_add_printable(&printable, text);
    for (const char *at = buffer_text(&printable); *at != '\0'; at++)
        if (strchr("&<>\"'", *at) != NULL)
            buffer_printf(out, "&#%d;", *at);
        else
            buffer_add(out, at, 1);
    buffer_free(&printable);
}

void html_send_head(struct exchange *exchange, const char *status, const char *more_headers) {
    struct arena arena = {0};
    const struct embedded_file *style = embedded_find(console_templates, "style");
    struct span digest;
    hex_decode(&arena, sha256_hex(&arena, (struct span){style->text, style->size}), &digest);
    exchange_write(
        exchange, span_of(arena_printf(
                      &arena,
                      "Status: %s\r\n%s"
                      "Content-Security-Policy: default-src 'none'; style-src 'sha256-%s'; img-src "
                      "data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'\r\n"
                      "Cache-Control: no-store\r\nReferrer-Policy: "
                      "same-origin\r\nX-Content-Type-Options: nosniff\r\n\r\n",
                      status, more_headers, base64_encode(&arena, digest))));
    arena_free(&arena);
}

void html_send(struct exchange *exchange, const char *status, const char *template,
               struct json_object *data) {
    struct buffer page = {0};
    template_render((struct templates){console_templates, escape}, template, data, &page);
    html_send_head(exchange, status,
                   text_after(status, "405") ? "Allow: GET, HEAD, POST\r\n" HTML_TYPE : HTML_TYPE);
    exchange_write(exchange, buffer_span(&page));
    buffer_free(&page);
}
