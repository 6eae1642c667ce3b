/* Settings that name variables of the environment. */
#ifndef CONFIG_ENVIRONMENT_H
#define CONFIG_ENVIRONMENT_H

#include "base/settings.h"

/* Reads a const char *: the value of the variable that is named, which must be set. */
setting_reader setting_from_environment;

/* Reads a struct words of names, with commas between. */
setting_reader setting_variable_names;

#endif
