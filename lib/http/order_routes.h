/* PUT and GET .../orders, for a shop whose orders are in another database, and for the page that a
 * buyer returns to. */
#ifndef HTTP_ORDER_ROUTES_H
#define HTTP_ORDER_ROUTES_H

#include "http/routes.h"

route_server order_routes_get, order_routes_put;

#endif
