#include "console/forms.h"

#include "console/rereading.h"
#include "console/upload.h"

/* clang-format off */
#define INPUTS(...) (const struct input[]){__VA_ARGS__, \
    {"reason", "Reason", INPUT_TEXT, INPUT_REQUIRED, "It is kept with your name."}, {0}}

#define JOB_INPUTS INPUTS( \
    {"job", "Job", INPUT_GIVEN, INPUT_OPTIONAL, NULL}, \
    {"state", "All jobs that are", INPUT_GIVEN, INPUT_OPTIONAL, NULL}, \
    {"topic", "Only the topic", INPUT_CODE, INPUT_RARE, "Such as order.paid, or payment.*"}, \
    {"before", "Only from before the day", INPUT_DAY, INPUT_RARE, NULL})

static const struct form forms[] = {
    {"attach", "Attach a payment",
     "The payment is taken as enough for the order, which is marked paid and fulfilled, unless "
     "paidonce only watches.",
     INPUTS({"source", "Source", INPUT_GIVEN, INPUT_REQUIRED, NULL},
            {"payment", "Payment", INPUT_GIVEN, INPUT_REQUIRED, NULL},
            {"order", "Order", INPUT_TEXT, INPUT_REQUIRED, NULL}),
     "order", remedy_attach, NULL},
    {"resolve", "Resolve", "This closes what is listed under Attention. No money moves.",
     INPUTS({"item", "Item", INPUT_GIVEN, INPUT_OPTIONAL, NULL},
            {"kind", "All items of the kind", INPUT_GIVEN, INPUT_OPTIONAL, NULL}),
     NULL, remedy_resolve, NULL},
    {"retry", "Retry", "A job goes to its handler again, with all its attempts.",
     JOB_INPUTS, NULL, remedy_retry, NULL},
    {"cancel", "Cancel", "A job ends for good, so that no handler gets it.",
     JOB_INPUTS, NULL, remedy_cancel, NULL},
    {"reprocess", "Reprocess",
     "Events that came to nothing are read again with today's rules, and what they say is booked.",
     INPUTS({"source", "Source", INPUT_GIVEN, INPUT_OPTIONAL, NULL},
            {"event", "Event", INPUT_GIVEN, INPUT_OPTIONAL, NULL},
            {"from", "Also ignored events since", INPUT_DAY, INPUT_RARE,
             "Without a day, only events that are listed under Attention are read."}),
     NULL, rereading_reprocess, NULL},
    {"recheck", "Read payments again",
     "After an upgrade or a change of the rules, this reads the stored messages of booked payments "
     "again, and corrects by new entries what was booked otherwise.",
     INPUTS({"source", "Source", INPUT_PROVIDER, INPUT_REQUIRED, NULL},
            {"from", "First day", INPUT_DAY, INPUT_OPTIONAL, "On which a message came; else all"},
            {"to", "Last day", INPUT_DAY, INPUT_OPTIONAL, NULL},
            {"event", "Only the payment of the event", INPUT_CODE, INPUT_RARE, NULL}),
     NULL, rereading_recheck, NULL},
    {"ask_api", "Ask the provider",
     "The poller compares what the provider's API lists with the ledger once a day, and books the "
     "payments that never arrived. This has it do so now.",
     INPUTS({"source", "Source", INPUT_PROVIDER, INPUT_REQUIRED, NULL},
            {"from", "Also back to the day", INPUT_DAY, INPUT_OPTIONAL,
             "Else to a day before its last run. It never goes back past the installation."}),
     NULL, rereading_ask_api, NULL},
    {"reverse", "Reverse an entry",
     "An opposite entry cancels it, and the order or the balance follows. No money is sent to "
     "anyone. To correct a mistake, reverse the entry and then record the right one.",
     INPUTS({"entry", "Ledger entry", INPUT_GIVEN, INPUT_REQUIRED, NULL}),
     NULL, remedy_reverse, NULL},
    {"erase", "Erase personal data",
     "The provider's raw messages about it, any message text and its jobs' output are dropped for "
     "good. Ids and the ledger stay.",
     INPUTS({"kind", "Of the", INPUT_GIVEN, INPUT_REQUIRED, NULL},
            {"id", "Id", INPUT_GIVEN, INPUT_REQUIRED, NULL}),
     NULL, remedy_erase, NULL},
    {"record", "Record money", "This books money that no webhook reports, such as a bank transfer.",
     INPUTS({"fact", "What happened", INPUT_FACT, INPUT_REQUIRED, NULL},
            {"source", "Through", INPUT_SOURCE, INPUT_REQUIRED, NULL},
            {"amount", "Amount", INPUT_CODE, INPUT_REQUIRED, "Such as 19.99 or 19,99"},
            {"currency", "Currency", INPUT_CODE, INPUT_REQUIRED, "Such as EUR"},
            {"payment", "Payment", INPUT_CODE, INPUT_OPTIONAL,
             "Its id, or the transfer's reference. Also for its refund."},
            {"order", "Order", INPUT_TEXT, INPUT_OPTIONAL, "That the payment pays"},
            {"id", "Own reference", INPUT_CODE, INPUT_OPTIONAL,
             "Of a refund, chargeback, credit or debit"},
            {"account", "Prepaid account", INPUT_CODE, INPUT_OPTIONAL, "In place of an order"},
            {"at", "Day", INPUT_DAY, INPUT_OPTIONAL, "When the money moved, if not today"}),
     NULL, remedy_record, NULL},
    {"reconcile", "Reconcile",
     "This compares a provider's export with the ledger, and finds payments that never arrived.",
     INPUTS({"source", "Source", INPUT_PROVIDER, INPUT_REQUIRED, NULL},
            {"file", "CSV file", INPUT_FILE, INPUT_REQUIRED, "Up to 8 MiB"},
            {"orders", "Also look for paid orders without a payment", INPUT_CHECK, INPUT_OPTIONAL, NULL},
            {"history", "This is the past: fulfil nothing, and change no order", INPUT_CHECK,
             INPUT_OPTIONAL, NULL},
            {"zone", "Time zone", INPUT_CODE, INPUT_RARE, "Such as Europe/Berlin; else UTC"},
            {"encoding", "Encoding", INPUT_CODE, INPUT_RARE, "Such as windows-1252; else UTF-8"},
            {"id-column", "Column of ids", INPUT_TEXT, INPUT_RARE, "As the webhooks have them"},
            {"status-column", "Column of statuses", INPUT_TEXT, INPUT_RARE,
             "Or none, if every row is paid"},
            {"amount-column", "Column of amounts", INPUT_TEXT, INPUT_RARE, "Before fees"},
            {"currency-column", "Column of currencies", INPUT_TEXT, INPUT_RARE, NULL},
            {"refunded-column", "Column of refunded amounts", INPUT_TEXT, INPUT_RARE, NULL},
            {"order-column", "Column of orders", INPUT_TEXT, INPUT_RARE, NULL},
            {"date-column", "Column of dates", INPUT_TEXT, INPUT_RARE, "Or none"},
            {"currency", "Currency", INPUT_CODE, INPUT_RARE, "Of rows that state none"},
            {"amount-unit", "Unit of amounts", INPUT_CODE, INPUT_RARE, "major (19.99) or minor (1999)"},
            {"paid", "Statuses that mean paid", INPUT_TEXT, INPUT_RARE, "With commas between"},
            {"unpaid", "Statuses that mean unpaid", INPUT_TEXT, INPUT_RARE, "With commas between"},
            {"decimal", "Decimal mark", INPUT_CODE, INPUT_RARE, "A point or a comma"},
            {"dates", "Order of dates", INPUT_CODE, INPUT_RARE, "dmy or mdy"},
            {"from", "First day", INPUT_DAY, INPUT_RARE, "If the file covers more than its rows show"},
            {"to", "Last day", INPUT_DAY, INPUT_RARE, NULL}),
     "file", upload_try, upload_finish},
};
/* clang-format on */

const struct form *forms_find(const char *name) {
    for (size_t i = 0; i < COUNT(forms); i++)
        if (text_equal(forms[i].name, name))
            return &forms[i];
    return NULL;
}

const struct input *forms_input(const struct form *form, const char *name) {
    for (const struct input *input = form->inputs; input->name != NULL; input++)
        if (text_equal(input->name, name))
            return input;
    return NULL;
}
