/* The hidden fields which prove that a form came from this console, and for this user. */
#ifndef CONSOLE_TOKEN_H
#define CONSOLE_TOKEN_H

#include "console/visit.h"

struct signer {
    struct arena *arena; /* for what is returned */
    const char *key;     /* NULL if the database role may not act */
    const char *user;
};

bool signer_open(struct visit *visit, struct signer *signer, struct error *err);

/* A token that no other form has. It is good for a day. */
const char *token_issue(struct signer signer);
/* `token` may be NULL. */
bool token_holds(struct signer signer, const char *token);

/* Binds a token to what the user was shown. `seal` may be NULL. */
const char *token_seal(struct signer signer, const char *token, const char *shown);
bool token_seal_holds(struct signer signer, const char *token, const char *shown, const char *seal);

#endif
