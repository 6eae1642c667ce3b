/* The parts of the configuration that SQL needs, as JSON text in the arena. */
#ifndef STORE_MAPPING_H
#define STORE_MAPPING_H

#include "config/config.h"

/* What paidonce.install binds, and records as paidonce.installation.orders. */
const char *mapping_of_orders(struct arena *arena, const struct orders_config *orders);

/* What paidonce.configure takes. */
const char *mapping_of_settings(struct arena *arena, const struct config *config);

#endif
