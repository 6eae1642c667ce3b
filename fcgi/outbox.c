/* paidonce-outbox */
#include "cli/outbox.h"

int main(int argc, char **argv) {
    (void)argc;
    return outbox_main(argv);
}
