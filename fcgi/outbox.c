/* paidonce-outbox */
#include "cli/outbox.h"
#include "base/memory.h"

int main(int argc, char **argv) {
    (void)argc;
    memory_keep_private();
    return outbox_main(argv);
}
