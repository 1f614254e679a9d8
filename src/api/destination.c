#include "api/destination.h"

#include "api/draft.h"
#include "os/proc.h"
#include "profile/await_chains.h"
#include "profile/merge.h"
#include "profile/reduce.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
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

const char *sw_input_name(const char *path)
{
    return strcmp(path, "-") ? path : "standard input";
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
        path = target[0] == '/' ? sw_copy_text(target) : sw_path_beside(link, target);
    }
    return path;
}

/* The system call tells the mask only by changing it, under the feet of a program's threads. */
static mode_t usual_permissions(void)
{
    char status[256];
    const char *field = sw_proc_read(gettid(), "status", status, sizeof status) > 0
                            ? strstr(status, "\nUmask:")
                            : NULL;
    if (field)
        return 0666 & ~strtoul(strchr(field, ':') + 1, NULL, 8);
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
    SW_AUTO_FREE char *folder = sw_path_beside(path, ".");
    return (!found || eaccess(path, W_OK) == 0) && eaccess(folder, W_OK | X_OK) == 0;
}

static const char *with_flag(const struct sw_destination *destination)
{
    return destination->is_for_library ? "" : " with -o";
}

/* The flag that chooses an output may follow. */
static const char *remedy_for(int failure)
{
    switch (failure) {
    case ENOENT:
        return "Create its folder, or choose another place";
    case EACCES:
    case EPERM:
        return "You need the right to write both it and its folder; or choose another place";
    case EISDIR:
        return "Give the name of a file";
    case ENOSPC:
    case EDQUOT:
        return "Free some space, or choose another place";
    default:
        return "Choose another place";
    }
}

bool sw_destination_fail(const struct sw_destination *destination, struct sw_error *error)
{
    if (errno == EFBIG)
        return sw_fail_with(error, errno, "cannot write %s: %s\nRaise `ulimit -f`, or record less.",
                            destination->name, strerror(errno));
    return sw_fail_with(error, errno, "cannot write %s: %s\n%s%s.", destination->name,
                        strerror(errno), remedy_for(errno), with_flag(destination));
}

static bool open_both(struct sw_destination *destination, const char *name, struct sw_error *error)
{
    const struct sw_format *format = destination->format;
    destination->name = name ? sw_copy_text(name) : fresh_name(format->extensions[0]);
    if (!locate(destination))
        return sw_destination_fail(destination, error);
    if (!format->side_ending || !destination->path)
        return true;
    struct sw_destination *side = destination->side = SW_NEW(struct sw_destination);
    *side = (struct sw_destination){
        .format = format,
        .name = sw_format_text("%s%s", destination->name, format->side_ending),
        .fd = -1,
        .is_for_library = destination->is_for_library,
    };
    return locate(side) || sw_destination_fail(side, error);
}

bool sw_destination_open(struct sw_destination *destination, const char *name,
                         const struct sw_format *format, struct sw_error *error)
{
    *destination = (struct sw_destination){format, .fd = -1};
    if (!open_both(destination, name, error))
        return false;
    return !format->is_binary || !isatty(destination->fd) ||
           sw_fail(error, "%s is binary, and would garble the terminal; use a file or a pipe",
                   format->name);
}

bool sw_destination_open_for_library(struct sw_destination *destination, const char *name,
                                     const struct sw_format *format, struct sw_error *error)
{
    *destination = (struct sw_destination){format, .fd = -1, .is_for_library = true};
    if (!open_both(destination, name, error))
        return false;
    SW_AUTO_FREE char *folder = getcwd(NULL, 0);
    for (; folder && destination; destination = destination->side) {
        if (!destination->path || destination->path[0] == '/')
            continue;
        SW_AUTO_FREE char *relative = destination->path;
        destination->path = sw_format_text("%s/%s", folder, relative);
    }
    return true;
}

static bool is_file(const struct sw_destination *destination, const struct stat *file)
{
    struct stat ours;
    return (destination->path ? stat(destination->path, &ours) : fstat(destination->fd, &ours)) ==
               0 &&
           S_ISREG(ours.st_mode) && ours.st_dev == file->st_dev && ours.st_ino == file->st_ino;
}

static bool spares_file(const struct sw_destination *destination, const char *path,
                        struct sw_error *error)
{
    struct stat file;
    if ((strcmp(path, "-") ? stat(path, &file) : fstat(STDIN_FILENO, &file)) != 0)
        return true;
    for (; destination; destination = destination->side)
        if (is_file(destination, &file))
            return sw_fail(error, "writing %s would destroy an input (%s)\nChoose another name%s.",
                           destination->name, sw_input_name(path), with_flag(destination));
    return true;
}

bool sw_destination_spares(const struct sw_destination *destination, const char *input,
                           struct sw_error *error)
{
    if (!spares_file(destination, input, error))
        return false;
    const struct sw_format *format;
    for (size_t i = 0; (format = sw_format_at(i)); i++) {
        SW_AUTO_FREE char *side =
            format->side_ending ? sw_format_text("%s%s", input, format->side_ending) : NULL;
        if (side && !spares_file(destination, side, error))
            return false;
    }
    return true;
}

/* The file gets its name only once it has a header, so that it opens whenever we are killed. Not
 * every file system can do that. */
static int create_with_header(const char *path, struct sw_weave_writer **writer)
{
    int fd = sw_unnamed_create(path);
    *writer = fd < 0 ? NULL : sw_weave_writer_open(fd, NULL);
    if (*writer && sw_unnamed_link(fd, path))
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
        sw_fail_with(error, EEXIST,
                     "%s exists: another run is writing it, or one was killed and left it.\n"
                     "Save it with `stackweave convert` and remove it, or choose another name%s.",
                     *path, with_flag(destination));
    else if (fd < 0 && !destination->path)
        sw_fail_with(error, errno,
                     "cannot write %s: %s\nSet TMPDIR to a folder that you can write in.", *path,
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

/* What a format's writer is given. */
struct content {
    const struct sw_format *format;
    const struct sw_profile *profile;
    struct sw_filter filter;
};

static void write_main(const void *context, struct sw_output *output)
{
    const struct content *content = context;
    content->format->write(content->profile, &content->filter, output);
}

static void write_side(const void *context, struct sw_output *output)
{
    const struct content *content = context;
    content->format->write_side(content->profile, &content->filter, output);
}

static bool fill(const struct sw_destination *destination, sw_content_writer *write,
                 const void *content, struct sw_draft *draft, struct sw_error *error)
{
    if (destination->path && !sw_draft_open(draft, destination->path, destination->permissions))
        return sw_destination_fail(destination, error);
    struct sw_output output = {.fd = destination->path ? draft->fd : destination->fd};
    write(content, &output);
    return sw_output_flush(&output) || errno == EPIPE || sw_destination_fail(destination, error);
}

bool sw_destination_write_with(const struct sw_destination *destination, sw_content_writer *write,
                               const void *content, struct sw_error *error)
{
    struct sw_draft draft = {0}, none = {0};
    bool written = fill(destination, write, content, &draft, error) &&
                   (sw_draft_publish(&draft, &none) || sw_destination_fail(destination, error));
    sw_draft_close(&draft);
    return written;
}

static bool write_files(const struct sw_destination *destination, const struct content *content,
                        struct sw_error *error)
{
    struct sw_draft draft = {0}, side = {0};
    bool written =
        fill(destination, write_main, content, &draft, error) &&
        (!destination->side || fill(destination->side, write_side, content, &side, error)) &&
        (sw_draft_publish(&draft, &side) || sw_destination_fail(destination, error));
    sw_draft_close(&side);
    sw_draft_close(&draft);
    return written;
}

static bool write_view(const struct sw_destination *destination, const struct sw_profile *profile,
                       const struct sw_filter *filter, struct sw_error *error)
{
    const struct sw_format *format = destination->format;
    struct content content = {format, profile, *filter};
    if (format->keeps_threads)
        content.filter.thread_roots = content.filter.process_roots = false;
    else if (!filter->processes_together)
        content.filter.process_roots |= sw_profile_spans_processes(profile, filter->mode);
    struct sw_profile reduced = {0};
    if (format->wants_reduced) {
        reduced = sw_profile_reduce(profile, &content.filter);
        content = (struct content){format, &reduced, sw_filter_after_reducing(filter)};
    }
    bool written = write_files(destination, &content, error);
    sw_profile_free(&reduced);
    return written;
}

bool sw_destination_write(const struct sw_destination *destination,
                          const struct sw_profile *profile, const struct sw_filter *filter,
                          struct sw_error *error)
{
    if (!filter->await_chains || destination->format->keeps_tasks ||
        !sw_profile_has_await_chains(profile))
        return write_view(destination, profile, filter, error);
    struct sw_profile copy = sw_profile_copy(profile);
    sw_profile_show_await_chains(&copy);
    bool written = write_view(destination, &copy, filter, error);
    sw_profile_free(&copy);
    return written;
}

bool sw_destination_is_stream(const struct sw_destination *destination)
{
    return destination->format->is_recording && destination->path;
}

bool sw_destination_deliver(const struct sw_destination *destination, const char *stream_path,
                            const struct sw_profile *profile, const struct sw_filter *filter,
                            struct sw_error *error)
{
    if (sw_destination_is_stream(destination))
        return rename(stream_path, destination->path) == 0 ||
               sw_destination_fail(destination, error);
    if (!sw_destination_write(destination, profile, filter, error))
        return false;
    unlink(stream_path);
    return true;
}

void sw_destination_note_omission(const struct sw_destination *destination,
                                  struct sw_error *warning)
{
    if (destination->format->side_ending && !destination->side)
        sw_fail(warning,
                "the %s file that belongs beside this output is left out, as %s is not a regular "
                "file",
                destination->format->side_ending, destination->name);
}

static void release(struct sw_destination *destination)
{
    if (destination->fd >= 0)
        close(destination->fd);
    free(destination->name);
    free(destination->path);
}

void sw_destination_close(struct sw_destination *destination)
{
    if (destination->side)
        release(destination->side);
    free(destination->side);
    release(destination);
    *destination = (struct sw_destination){.fd = -1};
}
