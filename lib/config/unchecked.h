/* The setting `unchecked` of [orders] and of a source: what a payment need not be compared in. */
#ifndef CONFIG_UNCHECKED_H
#define CONFIG_UNCHECKED_H

#include "base/settings.h"

struct unchecked {
    bool amount, currency;
};

setting_reader setting_unchecked;

#endif
