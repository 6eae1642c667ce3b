/* Reconciling with an uploaded export. */
#ifndef CONSOLE_UPLOAD_H
#define CONSOLE_UPLOAD_H

#include "console/remedies.h"

enum { UPLOAD_BYTES = 8 * 1024 * 1024 };

/* The first books as much as one transaction should hold, and the second any rest. */
remedy_step upload_try, upload_finish;

/* Gives the template the file as `file_base64`, for its form to send again. None is kept on the
 * server. */
void upload_carry(struct visit *visit);

#endif
