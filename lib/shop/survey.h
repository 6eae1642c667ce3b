/* A look at a shop's database, in which nothing need be installed. Results live in the arena. */
#ifndef SHOP_SURVEY_H
#define SHOP_SURVEY_H

#include "store/db.h"

/* A value for an [orders] setting. One that is not certain is only for a person to confirm. */
struct proposal {
    const char *setting, *value;
    bool is_certain;
};

struct survey {
    const char *title, *advice; /* of a known shop; else NULL */
    bool lacks_states;          /* that shop's are numbers, which only its own code explains */
    struct proposal *items;
    size_t count;
    const char *provider, *order_field; /* its plugin's, if the key is not the usual; else NULL */
};

/* The setting's proposal, whose value is NULL if there is none. */
struct proposal survey_proposal(struct survey survey, const char *setting);

/* The whole mapping if the database is one of those in known/; else only the likeliest table. */
bool survey_shop(struct db *db, struct arena *arena, struct survey *survey, struct error *err);

/* The table with its schema; "" if there is no such table. */
const char *survey_table_name(struct db *db, struct arena *arena, const char *table,
                              struct error *err);

/* What the names and types of the table's columns suggest. `amount_column` may be NULL. */
bool survey_columns(struct db *db, struct arena *arena, const char *table,
                    const char *amount_column, struct survey *survey, struct error *err);

/* The values that the state column can or does hold. Both names are SQL identifiers. */
bool survey_states(struct db *db, struct arena *arena, const char *table, const char *column,
                   struct words *states, struct error *err);

/* Fails unless the table has the column, and that can hold `value`, which may be NULL. */
bool survey_try(struct db *db, struct arena *arena, const char *table, const char *column,
                const char *value, struct error *err);

/* What the configuration's mapping makes of a few real orders, for rows_free. A mapping that does
 * not fit the table is a located CAUSE_CONFIG. */
struct rows *survey_preview(const struct config *config, struct error *err);

#endif
