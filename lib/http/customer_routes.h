/* What an application asks before it serves a customer: POST .../accounts/spend, GET .../accounts
 * and GET .../subscriptions. */
#ifndef HTTP_CUSTOMER_ROUTES_H
#define HTTP_CUSTOMER_ROUTES_H

#include "http/routes.h"

route_server customer_routes_spend, customer_routes_account, customer_routes_subscriptions;

#endif
