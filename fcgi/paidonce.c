/* paidonce */
#include "base/memory.h"
#include "cli/command.h"

int main(int argc, char **argv) {
    (void)argc;
    memory_keep_private();
    return command_main(argv);
}
