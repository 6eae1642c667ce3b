/* The remedies that read a provider's word again: what is stored of it, or what its API lists. */
#ifndef CONSOLE_REREADING_H
#define CONSOLE_REREADING_H

#include "console/remedies.h"

remedy_step rereading_reprocess, rereading_recheck, rereading_ask_api;

#endif
