/* The hourly sums behind `status`, `metrics` and the console. */
#ifndef REPORT_SUMMARY_H
#define REPORT_SUMMARY_H

#include "intake/chores.h"

chore chore_summarise;

#endif
