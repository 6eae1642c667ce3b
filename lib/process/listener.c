#include "process/listener.h"

#include "base/text.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { BACKLOG = 1024, LAST_PORT = 65535 };

static int listen_at(const struct sockaddr *address, socklen_t size, const char *name,
                     struct error *err) {
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, address, size) == 0 && listen(fd, BACKLOG) == 0)
        return fd;
    error_set(err, CAUSE_SYSTEM, "cannot listen on %s: %s", name, strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

int listener_on_port(struct arena *arena, const char *address, struct error *err) {
    const char *colon = strrchr(address, ':');
    int64_t port;
    if (colon == NULL || colon == address || !text_to_count(span_of(colon + 1), &port) ||
        port < 1 || port > LAST_PORT) {
        error_set(err, CAUSE_USAGE, "%s is no HOST:PORT, such as 127.0.0.1:8080", address);
        return -1;
    }
    size_t bracket = *address == '[' && colon[-1] == ']';
    const char *host =
        arena_copy(arena, address + bracket, (size_t)(colon - address) - 2 * bracket);
    struct addrinfo *found,
        wanted = {.ai_socktype = SOCK_STREAM, .ai_family = bracket ? AF_INET6 : AF_INET};
    int failure = getaddrinfo(host, colon + 1, &wanted, &found);
    if (failure != 0) {
        error_set(err, CAUSE_USAGE, "cannot listen on %s: %s", address, gai_strerror(failure));
        return -1;
    }
    int fd = listen_at(found->ai_addr, found->ai_addrlen, address, err);
    freeaddrinfo(found);
    return fd;
}

int listener_at_path(const char *path, struct error *err) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        error_set(err, CAUSE_SYSTEM, "%s is too long a path for a socket", path);
        return -1;
    }
    memcpy(address.sun_path, path, strlen(path));
    return listen_at((struct sockaddr *)&address, sizeof address, path, err);
}
