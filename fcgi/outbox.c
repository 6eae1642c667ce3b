/* paidonce-outbox */
#include "cli/poller.h"

int main(int argc, char **argv) {
    (void)argc;
    return poller_main(argv);
}
