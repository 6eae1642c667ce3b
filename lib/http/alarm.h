/* A time limit for libfcgi's blocking reads. Once it is up, the alarm keeps interrupting whatever
 * blocks, until it is stopped; a sender that drips its body cannot outlast it. */
#ifndef HTTP_ALARM_H
#define HTTP_ALARM_H

#include <stdbool.h>

void alarm_start(int after_ms);
bool alarm_rang(void);
void alarm_stop(void);

#endif
