/* Answers the console's requests, and only for someone whom the web server has let in. */
#ifndef CONSOLE_CONSOLE_H
#define CONSOLE_CONSOLE_H

#include "http/site.h"

/* For server_run, with a struct site. */
void console_answer(void *site, struct exchange *exchange);

#endif
