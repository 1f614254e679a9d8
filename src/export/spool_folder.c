#include "export/spool_folder.h"

#include "export/folder.h"
#include "export/variables.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_AGENTS = 64
};

/* sudo may leave HOME at the folder of a user, who must not choose where root writes. */
static const char *find_home(void)
{
    const char *home = sw_variable_get("HOME");
    struct stat status;
    if (home && stat(home, &status) == 0 && status.st_uid == geteuid())
        return home;
    const struct passwd *user = getpwuid(geteuid());
    return user ? user->pw_dir : NULL;
}

static char *usual_parent(void)
{
    const char *of_service = sw_variable_get("STATE_DIRECTORY"),
               *state = sw_variable_get("XDG_STATE_HOME");
    if (of_service)
        return sw_format_text("%.*s/spool", (int)strcspn(of_service, ":"), of_service);
    if (state && *state == '/')
        return sw_format_text("%s/stackweave/spool", state);
    const char *home = find_home();
    return home ? sw_format_text("%s/.local/state/stackweave/spool", home) : NULL;
}

/* Fails with EWOULDBLOCK if another agent has it, or has just removed it. */
static int lock(const char *path)
{
    SW_AUTO_FD int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat opened, named;
    if (fd < 0 || fstat(fd, &opened) != 0)
        return -1;
    if (opened.st_uid != geteuid())
        return errno = EACCES, -1;
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 || (opened.st_mode & 077 && fchmod(fd, 0700) != 0))
        return -1;
    if (lstat(path, &named) != 0 || named.st_ino != opened.st_ino)
        return errno = EWOULDBLOCK, -1;
    return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static void move_file(void *context, const char *name)
{
    const int *from_and_to = context;
    if (faccessat(from_and_to[1], name, F_OK, 0) != 0)
        renameat(from_and_to[0], name, from_and_to[1], name);
}

static void inherit(const struct sw_spool_folder *folder, const char *parent, const char *name)
{
    for (int number = 1; number <= MOST_AGENTS; number++) {
        struct sw_spool_folder other = {.path = sw_format_text("%s/%s-%d", parent, name, number)};
        other.fd = lock(other.path);
        if (other.fd >= 0)
            sw_folder_each(other.fd, move_file, (int[]){other.fd, folder->fd});
        sw_spool_folder_close(&other);
    }
}

bool sw_spool_folder_open(struct sw_spool_folder *folder, const char *parent, const char *name,
                          struct sw_error *error)
{
    *folder = (struct sw_spool_folder){.fd = -1};
    SW_AUTO_FREE char *place = parent ? sw_copy_text(parent) : usual_parent();
    if (!place || !*place)
        return sw_fail(error, "there is no folder for the spool; name one with --spool");
    for (int number = 1; number <= MOST_AGENTS; number++) {
        SW_AUTO_FREE char *path = sw_format_text("%s/%s-%d", place, name, number);
        bool exists = sw_folder_make(path, SW_SAME_OWNER);
        folder->fd = exists ? lock(path) : -1;
        if (folder->fd >= 0) {
            folder->path = sw_copy_text(path);
            inherit(folder, place, name);
            return true;
        }
        if (!exists || (errno != EWOULDBLOCK && errno != ENOENT))
            return sw_fail(error, "cannot keep a spool in '%.400s': %s; name a folder with --spool",
                           place, strerror(errno));
    }
    return sw_fail(error, "%d agents keep their spools in '%.400s'; name a folder with --spool",
                   MOST_AGENTS, place);
}

void sw_spool_folder_close(struct sw_spool_folder *folder)
{
    if (folder->path && folder->fd >= 0) {
        rmdir(folder->path);
        close(folder->fd);
    }
    free(folder->path);
    *folder = (struct sw_spool_folder){.fd = -1};
}
