#include "poller/fault_log.h"

#include "base/clock.h"
#include "base/text.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_AN_HOUR = 100, HOUR_MS = 3600 * 1000 };

/* There is no lock, which a process that is killed could keep. A race only repeats a line. */
static struct hour {
    _Atomic int64_t ends_ms;
    _Atomic size_t count;
    _Atomic uint64_t told[MOST_AN_HOUR]; /* hashes */
} * hour;
static void (*printer)(const struct error *err);
static pid_t last_writer;

void fault_log_open(void (*print)(const struct error *err)) {
    void *shared =
        mmap(NULL, sizeof *hour, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    hour = memory_must(shared == MAP_FAILED ? NULL : shared);
    printer = print;
}

void fault_log_always(const struct error *err) {
    printer(err);
}

void fault_log_hourly(const struct error *err) {
    uint64_t hash = text_hash(span_of(err->detail));
    last_writer = getpid();
    if (clock_ms() >= hour->ends_ms) {
        hour->ends_ms = clock_ms() + HOUR_MS;
        hour->count = 0;
    }
    for (size_t i = 0; i < hour->count && i < MOST_AN_HOUR; i++)
        if (hour->told[i] == hash)
            return;
    size_t place = hour->count++;
    if (place < MOST_AN_HOUR) {
        hour->told[place] = hash;
        printer(err);
    } else if (place == MOST_AN_HOUR) {
        printer(&(struct error){CAUSE_SYSTEM, "further faults in this hour are not printed; see "
                                              "`paidonce status`"});
    }
}

bool fault_log_has_own(void) {
    return last_writer == getpid();
}
