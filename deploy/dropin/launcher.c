/* Stands at bin/NAME in the drop-in, and runs lib/NAME with the loader and libraries beside it.
 * Those programs use libcurl, which Debian cannot link statically. */
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROOM = 2 * PATH_MAX };

/* The bundled libcurl knows only Debian's place for them. */
static void find_authorities(void) {
    static const char *const places[] = {"/etc/ssl/certs/ca-certificates.crt",
                                         "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (access(places[i], R_OK) == 0)
            setenv("SSL_CERT_FILE", places[i], 0);
}

int main(int argc, char **argv) {
    static char self[PATH_MAX], folder[PATH_MAX], lib[ROOM], loader[ROOM], program[ROOM];
    if (realpath(strchr(argv[0], '/') ? argv[0] : "/proc/self/exe", self) == NULL) {
        perror(argv[0]);
        return 1;
    }
    const char *bin = dirname(memcpy(folder, self, sizeof folder));
    snprintf(lib, sizeof lib, "%s/../lib", bin);
    snprintf(loader, sizeof loader, "%s/../lib/loader", bin);
    snprintf(program, sizeof program, "%s/../lib%s", bin, strrchr(self, '/'));
    setenv("GCONV_PATH", lib, 1);
    find_authorities();

    const char *start[] = {loader, "--library-path", lib, "--argv0", self, program};
    const char **words = calloc(1, sizeof start + (size_t)argc * sizeof *argv);
    if (words != NULL) {
        memcpy(words, start, sizeof start);
        memcpy(words + sizeof start / sizeof *start, argv + 1, (size_t)argc * sizeof *argv);
        execv(loader, (char *const *)words);
    }
    perror(loader);
    free(words);
    return 1;
}
