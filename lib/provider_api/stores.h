/* Where one key lists several stores, tells this shop's from the others. */
#ifndef PROVIDER_API_STORES_H
#define PROVIDER_API_STORES_H

#include "provider_api/client.h"

/* What one pass through the lists has learnt. It starts as zeros; free its arena. */
struct api_stores {
    struct arena arena;
    struct words own; /* those that the latest webhooks name. None: the key sees only one */
    bool is_known;
};

/* Sets *is_other if the event in `body` is of a store that is not this shop's. Fails as api_get
 * does, and with CAUSE_CONFIG while the key sees several stores and no webhook has named one. */
bool api_stores_judge(struct api_stores *stores, struct api_client *client, struct span body,
                      bool *is_other, struct error *err);

#endif
