#include "config/locate.h"

#include "base/file.h"
#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FOLDERS_SEARCHED = 4 };
static const char system_config[] = "/etc/paidonce/paidonce.ini", local_config[] = "paidonce.ini";

static const char *beside_program(struct arena *arena, const char *program) {
    char absolute[PATH_MAX];
    if (realpath(strchr(program, '/') ? program : "/proc/self/exe", absolute) == NULL)
        return NULL;
    const char *folder = absolute;
    for (int i = 0; i < FOLDERS_SEARCHED; i++) {
        folder = file_folder(arena, folder);
        const char *path = arena_printf(arena, "%s/paidonce.ini", folder);
        struct stat status;
        if (stat(folder, &status) == 0 && !(status.st_mode & S_IWOTH) && access(path, F_OK) == 0)
            return path;
    }
    return NULL;
}

/* Another user's file is passed over, since a configuration names programs to run. */
static bool is_own_file(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && status.st_uid == geteuid();
}

const char *config_locate(struct arena *arena, const char *given, const char *program,
                          struct error *err) {
    const char *path = given ? given : getenv("PAIDONCE_CONFIG");
    if (path == NULL || *path == '\0')
        path = beside_program(arena, program);
    if (path == NULL && access(system_config, F_OK) == 0)
        path = system_config;
    if (path == NULL && is_own_file(local_config))
        path = local_config;
    if (path == NULL)
        error_set(err, CAUSE_CONFIG,
                  "found no paidonce.ini beside the program, in the three folders above it, in "
                  "/etc/paidonce, or of your own in the current folder; write one with `paidonce "
                  "init`, or name it with PAIDONCE_CONFIG");
    return path;
}

bool config_is_private(const char *path, const char *document_root, struct error *err) {
    char root[PATH_MAX];
    if (document_root == NULL || realpath(document_root, root) == NULL)
        return true;
    const char *rest = text_after(path, root);
    return rest == NULL || (*rest != '/' && *rest != '\0') ||
           FAIL(err, CAUSE_CONFIG,
                "%s is under the document root %s, where anyone can download it; move it out", path,
                root);
}
