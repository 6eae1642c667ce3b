/* The payments of an export that names them by other ids than the webhooks go by. */
#ifndef RECONCILE_SOUGHT_PAYMENTS_H
#define RECONCILE_SOUGHT_PAYMENTS_H

#include "provider_export/export_list.h"

/* Looks in the stored events, and then asks the API. Its user is a struct reconciliation. */
payment_finder sought_payments_find;

#endif
