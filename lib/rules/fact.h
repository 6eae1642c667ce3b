/* What an event can say, and the fields that it says it with. All names here are public. */
#ifndef RULES_FACT_H
#define RULES_FACT_H

#include <stdbool.h>

enum field {
    FIELD_PAYMENT,
    FIELD_ORDER,
    FIELD_ACCOUNT,
    FIELD_ID, /* of the refund, dispute, credit or debit; for a look-up, of what to fetch */
    FIELD_CURRENCY,
    FIELD_AMOUNT, /* after the currency, which gives its decimals */
    FIELD_MESSAGE,
    FIELD_STATUS,
    FIELD_FROM,
    FIELD_TO,
    FIELD_TEXT,
    FIELD_CHARGE, /* the provider's other id for a payment */
    /* The rest are read by rules/subscription.c: ids, the plan, times, and a number. */
    FIELD_SUBSCRIPTION,
    FIELD_INVOICE,
    FIELD_CUSTOMER,
    FIELD_PLAN,
    FIELD_PERIOD_START,
    FIELD_PERIOD_END,
    FIELD_BILLED_AT,
    FIELD_CANCEL_AT,
    FIELD_CHANGED_AT,
    FIELD_SEQUENCE,
    FIELD_COUNT
};

enum fact {
    FACT_PAID,
    FACT_PENDING,
    FACT_FAILED,
    FACT_PAID_TOTAL,
    FACT_CONFIRMED,
    FACT_CAPTURED,
    FACT_CAPTURE_FAILED,
    FACT_HOLD_RELEASED,
    FACT_RENEWAL,
    FACT_PAYMENT_REVERSED,
    FACT_REFUND,
    FACT_REFUND_TOTAL,
    FACT_REFUND_FAILED,
    FACT_DISPUTE,
    FACT_DISPUTE_CLOSED,
    FACT_UNDISPUTED,
    FACT_CHARGEBACK,
    FACT_CHARGEBACK_REVERSED,
    FACT_CREDIT,
    FACT_DEBIT,
    FACT_CREDIT_REVERSED,
    FACT_DEBIT_REVERSED,
    FACT_MESSAGE,
    FACT_SUBSCRIPTION,
    FACT_INVOICE,
    FACT_INVOICE_PAID,
    FACT_INVOICE_FAILED,
    FACT_INVOICE_UNKNOWN,
    FACT_REVIEW,
    FACT_LOOKUP,
    FACT_COUNT
};

/* Sets of fields and of facts are bits in an unsigned. */
#define BIT(member) (1U << (member))

/* The facts that are about a subscription or an invoice, and not about a payment. */
enum {
    BILLING_FACTS = BIT(FACT_SUBSCRIPTION) | BIT(FACT_INVOICE) | BIT(FACT_INVOICE_PAID) |
                    BIT(FACT_INVOICE_FAILED)
};

struct field_kind {
    const char *name;   /* in a provider file */
    const char *column; /* in the SQL type paidonce.event, or paidonce.billing */
};
extern const struct field_kind field_kinds[FIELD_COUNT];

struct fact_kind {
    const char *name;
    unsigned needs, takes; /* fields: required, and optional */
    bool moves_money;      /* an event has at most one such fact, as it has one ledger row */
    unsigned implies;      /* facts that come with it */
};
extern const struct fact_kind fact_kinds[FACT_COUNT];

/* What a set of facts needs and takes together. */
struct fact_kind facts_combined(unsigned facts);

#endif
