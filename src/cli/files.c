#include "cli/files.h"

#include "cli/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define STREAM_EXTENSION ".weave"

enum {
    PRIVATE = 0600,
    LINK_LIMIT = 40,
};

bool sw_input_read(const char *path, enum sw_detail detail, struct sw_profile *profile,
                   struct sw_error *error)
{
    SW_AUTO_FD int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    if (fd < 0)
        return sw_fail_errno(error, "cannot open %s", path);
    struct sw_input input = {.fd = fd};
    struct sw_reading reading = {&input, strcmp(path, "-") ? path : NULL, detail,
                                 .profile = profile};
    struct sw_error cause;
    bool read = sw_format_read(&reading, &cause);
    struct sw_error warning = reading.warning;
    sw_reading_end(&reading);
    sw_input_close(&input);
    if (!read) {
        sw_profile_free(profile);
        return sw_fail(error, "%s: %s", path, cause.message);
    }
    if (warning.code && !profile->spans.count) {
        sw_profile_free(profile);
        return sw_fail(error, "%s: %s", path, warning.message);
    }
    if (warning.message[0])
        sw_say("warning: %s: %s", path, warning.message);
    return true;
}

static bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

static char *fresh_name(const char *extension)
{
    char stamp[32];
    time_t now = time(NULL);
    struct tm local;
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&now, &local));
    /* With our own id in it, runs that start together cannot choose the same name. */
    char *name = sw_format_text("stackweave-%s-%d.%s", stamp, getpid(), extension);
    for (int attempt = 2; exists(name); attempt++) {
        free(name);
        name = sw_format_text("stackweave-%s-%d-%d.%s", stamp, getpid(), attempt, extension);
    }
    return name;
}

/* `name`, in the folder that holds `path`. */
static char *beside(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    return sw_format_text("%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
}

/* The descriptor of ours that `path` stands for, or -1. */
static int named_descriptor(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    if (strcmp(path, "-") == 0)
        return STDOUT_FILENO;
    for (size_t i = 0; i < SW_COUNT(folders); i++) {
        if (strncmp(path, folders[i], strlen(folders[i])) != 0)
            continue;
        char *end;
        unsigned long fd = strtoul(path + strlen(folders[i]), &end, 10);
        return !*end && end[-1] != '/' && fd <= INT_MAX ? (int)fd : -1;
    }
    return -1;
}

/* Unlike realpath, this accepts a file that does not exist yet, and stops at a descriptor. */
static char *follow_links(const char *name)
{
    char *path = sw_copy_text(name);
    for (int links = 0; links < LINK_LIMIT && named_descriptor(path) < 0; links++) {
        char target[PATH_MAX] = "";
        if (readlink(path, target, sizeof target - 1) < 0)
            break;
        SW_AUTO_FREE char *link = path;
        path = target[0] == '/' ? sw_copy_text(target) : beside(link, target);
    }
    return path;
}

static mode_t usual_permissions(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* Opening it again by name would lose its position, and write over the command's own output. */
static bool share_descriptor(struct sw_destination *destination, int fd)
{
    destination->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    errno = EBADF;
    return destination->fd >= 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

/* Returns false with errno set. */
static bool locate(struct sw_destination *destination)
{
    SW_AUTO_FREE char *path = follow_links(destination->name);
    if (named_descriptor(path) >= 0)
        return share_descriptor(destination, named_descriptor(path));
    struct stat status;
    bool found = stat(destination->name, &status) == 0;
    if (!found && errno != ENOENT)
        return false;
    if (found && !S_ISREG(status.st_mode)) {
        destination->fd = open(destination->name, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        return destination->fd >= 0;
    }
    destination->path = sw_copy_text(path);
    destination->permissions = found ? status.st_mode & 0777 : usual_permissions();
    if (destination->format->is_recording)
        destination->permissions = PRIVATE;
    SW_AUTO_FREE char *folder = beside(path, ".");
    return (!found || eaccess(path, W_OK) == 0) && eaccess(folder, W_OK | X_OK) == 0;
}

static const char *remedy_for(int failure)
{
    switch (failure) {
    case ENOENT:
        return "Create its folder, or choose another place with -o.";
    case EACCES:
    case EPERM:
        return "You need the right to write both it and its folder; or choose another place with "
               "-o.";
    case EISDIR:
        return "Give -o the name of a file.";
    case ENOSPC:
    case EDQUOT:
        return "Free some space, or choose another place with -o.";
    case EFBIG:
        return "Raise `ulimit -f`, or record less.";
    default:
        return "Choose another place with -o.";
    }
}

bool sw_destination_fail(const struct sw_destination *destination, struct sw_error *error)
{
    return sw_fail(error, "cannot write %s: %s\n%s", destination->name, strerror(errno),
                   remedy_for(errno));
}

bool sw_destination_open(struct sw_destination *destination, const char *name,
                         const struct sw_format *format, struct sw_error *error)
{
    *destination = (struct sw_destination){
        .format = format,
        .name = name ? sw_copy_text(name) : fresh_name(format->extensions[0]),
        .fd = -1,
    };
    return locate(destination) || sw_destination_fail(destination, error);
}

/* The file gets its name only once it has a header, so that it opens whenever we are killed. Not
 * every file system can do that. */
static int create_with_header(const char *path, struct sw_weave_writer **writer)
{
    SW_AUTO_FREE char *folder = beside(path, ".");
    int fd = open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, PRIVATE);
    SW_AUTO_FREE char *unnamed = sw_format_text("/proc/self/fd/%d", fd);
    *writer = fd < 0 ? NULL : sw_weave_writer_open(fd, NULL);
    if (*writer && linkat(AT_FDCWD, unnamed, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
        return fd;
    sw_weave_writer_free(*writer);
    *writer = NULL;
    sw_auto_close(&fd);
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE);
}

int sw_destination_create_stream(const struct sw_destination *destination, char **path,
                                 struct sw_weave_writer **writer, struct sw_error *error)
{
    int fd;
    *writer = NULL;
    if (destination->path) {
        *path = sw_format_text("%s" STREAM_EXTENSION, destination->path);
        fd = create_with_header(*path, writer);
    } else {
        const char *folder = getenv("TMPDIR");
        *path = sw_format_text("%s/stackweave-XXXXXX" STREAM_EXTENSION,
                               folder && *folder ? folder : "/tmp");
        fd = mkostemps(*path, strlen(STREAM_EXTENSION), O_CLOEXEC);
    }
    if (fd < 0 && errno == EEXIST)
        sw_fail(error,
                "%s exists: another run is writing it, or one was killed and left it.\n"
                "Save it with `stackweave convert` and remove it, or choose another name with -o.",
                *path);
    else if (fd < 0 && !destination->path)
        sw_fail(error, "cannot write %s: %s\nSet TMPDIR to a folder that you can write in.", *path,
                strerror(errno));
    else if (fd < 0)
        sw_destination_fail(destination, error);
    if (fd < 0 || *writer)
        return fd;
    *writer = sw_weave_writer_open(fd, error);
    if (!*writer) {
        errno = error->code;
        sw_destination_fail(destination, error);
    }
    return fd;
}

/* Each of these returns false with errno set. */
static bool write_to(int fd, const struct sw_format *format, const struct sw_profile *profile,
                     struct sw_filter filter)
{
    filter.process_roots |= sw_profile_spans_processes(profile, filter.mode);
    struct sw_output output = {.fd = fd};
    format->write(profile, &filter, &output);
    return sw_output_flush(&output);
}

static bool replace_file(const struct sw_destination *destination, const struct sw_profile *profile,
                         const struct sw_filter *filter)
{
    SW_AUTO_FREE char *draft = beside(destination->path, ".stackweave-XXXXXX");
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return false;
    fchmod(fd, destination->permissions); /* some file systems have none */
    int failure = write_to(fd, destination->format, profile, *filter) ? 0 : errno;
    if (close(fd) < 0 && !failure)
        failure = errno;
    if (!failure && rename(draft, destination->path) < 0)
        failure = errno;
    if (failure)
        unlink(draft);
    errno = failure;
    return !failure;
}

bool sw_destination_write(const struct sw_destination *destination,
                          const struct sw_profile *profile, const struct sw_filter *filter,
                          struct sw_error *error)
{
    bool written;
    if (destination->path) {
        /* Or a signal would leave the draft behind. */
        sigset_t all, previous;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &previous);
        written = replace_file(destination, profile, filter);
        int failure = errno;
        pthread_sigmask(SIG_SETMASK, &previous, NULL);
        errno = failure;
    } else {
        written = write_to(destination->fd, destination->format, profile, *filter);
    }
    return written || errno == EPIPE || sw_destination_fail(destination, error);
}

void sw_destination_close(struct sw_destination *destination)
{
    if (destination->fd >= 0)
        close(destination->fd);
    free(destination->name);
    free(destination->path);
    *destination = (struct sw_destination){.fd = -1};
}
