#include "cli/stack.h"

#include "base/embedded.h"
#include "base/file.h"
#include "process/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { CONSOLE_WORKERS = 2, KIB = 1024 };

extern const struct embedded_file lighttpd_settings[];

static const char *const folder_files[] = {"pool", "console", "login", "lighttpd.conf"};

static const char *in_folder(const struct stack *stack, const char *name) {
    return arena_printf(stack->arena, "%s/%s", stack->folder, name);
}

/* `folders` is like $PATH. */
static const char *find_program(struct arena *arena, const char *folders, const char *name) {
    struct words places = text_split(arena, folders, ":");
    for (size_t i = 0; i < places.count; i++) {
        const char *path = arena_printf(arena, "%s/%s", places.items[i], name);
        if (*path == '/' && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

/* Only beside this program or where `make install` puts it, so that it is of the same release. */
static const char *find_ours(struct arena *arena, const char *name, struct error *err) {
    char *self = realpath("/proc/self/exe", NULL);
    const char *folder = file_folder(arena, self ? self : "/usr/bin/paidonce");
    free(self);
    const char *path = find_program(
        arena, arena_printf(arena, "%s:%s/lib/paidonce", folder, file_folder(arena, folder)), name);
    if (path == NULL)
        error_set(err, CAUSE_NOT_FOUND, "%s is neither in %s nor in ../lib/paidonce", name, folder);
    return path;
}

static void add(struct stack *stack, struct service service, const char *program,
                const char *option, const char *value, const char *switch_) {
    const char **argv = arena_alloc(stack->arena, 5 * sizeof *argv);
    argv[0] = program;
    argv[1] = option;
    argv[2] = value;
    argv[3] = switch_;
    service.argv = argv;
    *ARENA_PUSH(stack->arena, stack->services) = service;
}

static bool add_pool(struct stack *stack, const char *name, const char *socket, int64_t size,
                     struct error *err) {
    const char *program = find_ours(stack->arena, name, err);
    int listener = program ? listener_at_path(in_folder(stack, socket), err) : -1;
    struct service worker = {.listener = listener, .stop_signal = SIGTERM, .stops_last = true};
    for (int64_t i = 0; listener >= 0 && i < size; i++)
        add(stack, worker, program, "--config", stack->config->path, NULL);
    return listener >= 0;
}

static bool add_console(struct stack *stack, struct error *err) {
    const struct console_config *console = &stack->config->console;
    const char *login =
        arena_printf(stack->arena, "%s:%s\n", console->user, console->passwords.items[0]);
    return file_replace(stack->folder, "login", span_of(login), err) &&
           add_pool(stack, "paidonce-console.fcgi", "console", CONSOLE_WORKERS, err);
}

static bool add_poller(struct stack *stack, struct error *err) {
    const char *program = find_ours(stack->arena, "paidonce-outbox", err);
    if (program != NULL)
        add(stack, (struct service){.listener = -1, .stop_signal = SIGTERM}, program, "--config",
            stack->config->path, "--follow");
    return program != NULL;
}

/* lighttpd takes somewhat more than max_body, so that the responder can refuse that and count it.
 */
static bool write_settings(const struct stack *stack, bool has_console, struct error *err) {
    const char *settings =
        arena_printf(stack->arena, "%s%s", embedded_find(lighttpd_settings, "hooks")->text,
                     has_console ? embedded_find(lighttpd_settings, "console")->text : "");
    setenv("PAIDONCE_SERVE_FOLDER", stack->folder, true);
    setenv("PAIDONCE_SERVE_MAX_KIB",
           text_of_integer(stack->arena, stack->config->http.max_body_bytes / KIB + KIB), true);
    return file_replace(stack->folder, "lighttpd.conf", span_of(settings), err);
}

/* The port is ours, so that it stays open while lighttpd is replaced. SIGINT is its gentle stop. */
static bool add_lighttpd(struct stack *stack, const char *address, struct error *err) {
    const char *path = getenv("PATH");
    const char *program = find_program(
        stack->arena, arena_printf(stack->arena, "%s:/usr/local/sbin:/usr/sbin", path ? path : ""),
        "lighttpd");
    if (program == NULL)
        return FAIL(err, CAUSE_NOT_FOUND,
                    "lighttpd is not installed; on Debian, install that package");
    int listener = listener_on_port(stack->arena, address, err);
    if (listener >= 0)
        add(stack, (struct service){.listener = listener, .stop_signal = SIGINT}, program, "-f",
            in_folder(stack, "lighttpd.conf"), "-D");
    return listener >= 0;
}

/* The lock lasts as long as this process, and keeps systemd-tmpfiles from clearing the folder. */
static bool make_folder(struct stack *stack, struct error *err) {
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent == '/' ? parent : "/tmp";
    stack->folder = mkdtemp(arena_printf(stack->arena, "%s/paidonce-serve.XXXXXX", parent));
    if (stack->folder == NULL)
        return FAIL(err, CAUSE_SYSTEM, "cannot make a folder in %s: %s", parent, strerror(errno));
    int fd = open(stack->folder, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        flock(fd, LOCK_SH);
    return true;
}

bool stack_prepare(struct stack *stack, struct stack_options options, struct error *err) {
    bool has_console = stack->config->console.passwords.count > 0;
    return make_folder(stack, err) && write_settings(stack, has_console, err) &&
           add_pool(stack, "paidonce.fcgi", "pool", options.workers, err) &&
           (!has_console || add_console(stack, err)) &&
           (!options.has_poller || add_poller(stack, err)) &&
           add_lighttpd(stack, options.address, err);
}

void stack_close(struct stack *stack) {
    if (stack->folder == NULL)
        return;
    for (size_t i = 0; i < COUNT(folder_files); i++)
        unlink(in_folder(stack, folder_files[i]));
    rmdir(stack->folder);
}
