/* Bodies of the type multipart/form-data, in which a browser sends a file. */
#ifndef CONSOLE_MULTIPART_H
#define CONSOLE_MULTIPART_H

#include "base/json.h"

/* A flat object like form_parse's, which the caller puts. NULL if the body is malformed. */
struct json_object *multipart_parse(const char *content_type, struct span body);

#endif
