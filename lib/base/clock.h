/* The clocks. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdint.h>

/* Microseconds and milliseconds from an arbitrary start, for durations and deadlines. */
int64_t clock_us(void);
int64_t clock_ms(void);

/* Seconds since 1970. */
int64_t clock_unix(void);

/* What is left until a clock_ms deadline, as poll takes it: never negative. */
int clock_left_ms(int64_t deadline_ms);

/* Returns early when a signal is caught. */
void clock_sleep_ms(int64_t duration_ms);

#endif
