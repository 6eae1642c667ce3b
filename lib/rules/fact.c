#include "rules/fact.h"

const struct field_kind field_kinds[FIELD_COUNT] = {
    [FIELD_PAYMENT] = {"payment", "payment_id"},
    [FIELD_ORDER] = {"order", "reference"},
    [FIELD_ACCOUNT] = {"account", "account"},
    [FIELD_ID] = {"id", "item_id"},
    [FIELD_CURRENCY] = {"currency", "currency"},
    [FIELD_AMOUNT] = {"amount", "amount"},
    [FIELD_MESSAGE] = {"message", "message_id"},
    [FIELD_STATUS] = {"status", "status"},
    [FIELD_FROM] = {"from", "sender"},
    [FIELD_TO] = {"to", "recipient"},
    [FIELD_TEXT] = {"text", "text"},
    [FIELD_CHARGE] = {"charge", "charge_id"},
    [FIELD_SUBSCRIPTION] = {"subscription", "subscription_id"},
    [FIELD_INVOICE] = {"invoice", "invoice_id"},
    [FIELD_CUSTOMER] = {"customer", "customer_id"},
    [FIELD_PLAN] = {"plan", "plan"},
    [FIELD_PERIOD_START] = {"period_start", "period_start"},
    [FIELD_PERIOD_END] = {"period_end", "period_end"},
    [FIELD_BILLED_AT] = {"billed_at", "billed_at"},
    [FIELD_CANCEL_AT] = {"cancel_at", "cancel_at"},
    [FIELD_CHANGED_AT] = {"changed_at", "changed_at"},
    [FIELD_SEQUENCE] = {"sequence", "sequence"},
};

enum {
    PAYMENT = BIT(FIELD_PAYMENT),
    ACCOUNT = BIT(FIELD_ACCOUNT),
    ID = BIT(FIELD_ID),
    MONEY = BIT(FIELD_AMOUNT) | BIT(FIELD_CURRENCY),
    PAYEE = BIT(FIELD_ORDER) | ACCOUNT,
    CONTENT = BIT(FIELD_STATUS) | BIT(FIELD_FROM) | BIT(FIELD_TO) | BIT(FIELD_TEXT),
    SUBSCRIPTION = BIT(FIELD_SUBSCRIPTION),
    INVOICE = BIT(FIELD_INVOICE),
    SUBSCRIBER = SUBSCRIPTION | BIT(FIELD_CUSTOMER) | BIT(FIELD_ORDER),
    PERIOD = BIT(FIELD_PLAN) | BIT(FIELD_PERIOD_START) | BIT(FIELD_PERIOD_END),
    STATE = BIT(FIELD_STATUS) | BIT(FIELD_CANCEL_AT) | BIT(FIELD_CHANGED_AT) | BIT(FIELD_SEQUENCE),
    BILL = PERIOD | MONEY | BIT(FIELD_BILLED_AT),
};

const struct fact_kind fact_kinds[FACT_COUNT] = {
    [FACT_PAID] = {"paid", PAYMENT, PAYEE | MONEY | BIT(FIELD_CHARGE), true, 0},
    [FACT_PENDING] = {"pending", PAYMENT, PAYEE, false, 0},
    [FACT_FAILED] = {"failed", PAYMENT, PAYEE, false, 0},
    [FACT_PAID_TOTAL] = {"paid_total", PAYMENT | MONEY, PAYEE, true, BIT(FACT_PAID)},
    [FACT_CONFIRMED] = {"confirmed", PAYMENT, PAYEE | MONEY, true, 0},
    [FACT_CAPTURED] = {"captured", PAYMENT | ID | MONEY, PAYEE, true, BIT(FACT_PAID)},
    [FACT_CAPTURE_FAILED] = {"capture_failed", PAYMENT | ID | MONEY, PAYEE, true, 0},
    [FACT_HOLD_RELEASED] = {"hold_released", PAYMENT, PAYEE, true, 0},
    [FACT_RENEWAL] = {"renewal", PAYMENT, PAYEE, false, 0},
    [FACT_PAYMENT_REVERSED] = {"payment_reversed", PAYMENT, PAYEE, true, 0},
    [FACT_REFUND] = {"refund", PAYMENT | ID | MONEY, PAYEE, true, 0},
    [FACT_REFUND_TOTAL] = {"refund_total", PAYMENT | MONEY, PAYEE, true, 0},
    [FACT_REFUND_FAILED] = {"refund_failed", PAYMENT | ID, PAYEE | MONEY, true, 0},
    [FACT_DISPUTE] = {"dispute", PAYMENT | ID, PAYEE | MONEY, false, 0},
    [FACT_DISPUTE_CLOSED] = {"dispute_closed", PAYMENT | ID, PAYEE | MONEY, false,
                             BIT(FACT_DISPUTE)},
    [FACT_UNDISPUTED] = {"undisputed", PAYMENT, PAYEE, true, 0},
    [FACT_CHARGEBACK] = {"chargeback", PAYMENT | ID, PAYEE | MONEY, true, 0},
    [FACT_CHARGEBACK_REVERSED] = {"chargeback_reversed", PAYMENT | ID, PAYEE | MONEY, true, 0},
    [FACT_CREDIT] = {"credit", ACCOUNT | ID | MONEY, 0, true, 0},
    [FACT_DEBIT] = {"debit", ACCOUNT | ID | MONEY, 0, true, 0},
    [FACT_CREDIT_REVERSED] = {"credit_reversed", ID, ACCOUNT, true, 0},
    [FACT_DEBIT_REVERSED] = {"debit_reversed", ID, ACCOUNT, true, 0},
    [FACT_MESSAGE] = {"message", BIT(FIELD_MESSAGE), ACCOUNT | CONTENT, false, 0},
    [FACT_SUBSCRIPTION] = {"subscription", SUBSCRIPTION, SUBSCRIBER | PERIOD | STATE, false, 0},
    [FACT_INVOICE] = {"invoice", INVOICE, SUBSCRIBER | PAYMENT, false, 0},
    [FACT_INVOICE_PAID] = {"invoice_paid", INVOICE, BILL, false, BIT(FACT_INVOICE)},
    [FACT_INVOICE_FAILED] = {"invoice_failed", INVOICE, BILL, false, BIT(FACT_INVOICE)},
    [FACT_INVOICE_UNKNOWN] = {"invoice_unknown", PAYMENT, PAYEE, false, 0},
    [FACT_REVIEW] = {"review", 0, PAYMENT | PAYEE, false, 0},
    [FACT_LOOKUP] = {"lookup", ID, 0, false, 0},
};

struct fact_kind facts_combined(unsigned facts) {
    struct fact_kind all = {0};
    for (int fact = 0; fact < FACT_COUNT; fact++)
        if (facts & BIT(fact)) {
            all.needs |= fact_kinds[fact].needs;
            all.takes |= fact_kinds[fact].takes;
            all.moves_money |= fact_kinds[fact].moves_money;
        }
    return all;
}
