/* The geometry of the overview's stacked bars. */
#ifndef CONSOLE_CHART_H
#define CONSOLE_CHART_H

#include "base/json.h"

/* Gives each row of `hours` its x, y and height, in a plot 480 wide and 1000 high, and adds `peak`,
 * the value at the top, and `legend`, the total of each decision. */
void chart_lay_out(struct json_object *data);

#endif
