#include "api/destination.h"

#include "api/draft.h"
#include "profile/await_chains.h"
#include "profile/merge.h"
#include "profile/reduce.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define STREAM_EXTENSION ".weave"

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

/* Returns false with errno set. */
static bool locate(struct sw_destination *destination)
{
    struct sw_output_place *place = &destination->place;
    bool found = sw_output_place_find(place, destination->name, destination->flag != NULL);
    if (destination->format->is_recording)
        place->permissions = SW_PRIVATE_MODE;
    return found;
}

struct phrase {
    char text[32];
};

static struct phrase with_flag(const struct sw_destination *destination)
{
    struct phrase phrase = {""};
    if (destination->flag)
        snprintf(phrase.text, sizeof phrase.text, " with %s", destination->flag);
    return phrase;
}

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
    case EFBIG:
        return "Raise `ulimit -f`, or record less";
    case EMFILE:
        return "Raise `ulimit -n`";
    default:
        return "Choose another place";
    }
}

bool sw_destination_fail(const struct sw_destination *destination, struct sw_error *error)
{
    int failure = errno;
    const char *cause =
        failure == ENOTUNIQ ? "it is a link or a pipe that root does not own" : strerror(failure);
    bool is_limit = failure == EFBIG || failure == EMFILE; /* the same in any other place */
    return sw_fail_with(error, failure, "cannot write %s: %s\n%s%s.", destination->name, cause,
                        remedy_for(failure), is_limit ? "" : with_flag(destination).text);
}

static bool open_both(struct sw_destination *destination, const char *name, struct sw_error *error)
{
    const struct sw_format *format = destination->format;
    destination->name = name ? sw_copy_text(name) : fresh_name(format->extensions[0]);
    if (!locate(destination))
        return sw_destination_fail(destination, error);
    if (!format->side_ending || !destination->place.path)
        return true;
    struct sw_destination *side = destination->side = SW_NEW(struct sw_destination);
    *side = (struct sw_destination){
        .format = format,
        .name = sw_format_text("%s%s", destination->name, format->side_ending),
        .place.fd = -1,
        .flag = destination->flag,
    };
    return locate(side) || sw_destination_fail(side, error);
}

bool sw_destination_open(struct sw_destination *destination, const char *name,
                         const struct sw_format *format, struct sw_error *error)
{
    return sw_destination_open_by(destination, name, format, "-o", error);
}

bool sw_destination_open_by(struct sw_destination *destination, const char *name,
                            const struct sw_format *format, const char *flag,
                            struct sw_error *error)
{
    *destination = (struct sw_destination){format, .place.fd = -1, .flag = flag};
    if (!open_both(destination, name, error))
        return false;
    return !format->is_binary || !isatty(destination->place.fd) ||
           sw_fail(error, "%s is binary, and would garble the terminal; use a file or a pipe",
                   format->name);
}

bool sw_destination_open_for_library(struct sw_destination *destination, const char *name,
                                     const struct sw_format *format, struct sw_error *error)
{
    *destination = (struct sw_destination){format, .place.fd = -1};
    if (!open_both(destination, name, error))
        return false;
    SW_AUTO_FREE char *folder = getcwd(NULL, 0);
    for (; folder && destination; destination = destination->side) {
        if (!destination->place.path || destination->place.path[0] == '/')
            continue;
        SW_AUTO_FREE char *relative = destination->place.path;
        destination->place.path = sw_format_text("%s/%s", folder, relative);
    }
    return true;
}

static bool is_file(const struct sw_destination *destination, const struct stat *file)
{
    struct stat ours;
    return (destination->place.path ? stat(destination->place.path, &ours)
                                    : fstat(destination->place.fd, &ours)) == 0 &&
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
                           destination->name, sw_input_name(path), with_flag(destination).text);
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
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, SW_PRIVATE_MODE);
}

int sw_destination_create_stream(const struct sw_destination *destination, char **path,
                                 struct sw_weave_writer **writer, struct sw_error *error)
{
    int fd;
    *writer = NULL;
    if (destination->place.path) {
        *path = sw_format_text("%s" STREAM_EXTENSION, destination->place.path);
        fd = create_with_header(*path, writer);
        if (fd >= 0)
            sw_output_place_stamp(&destination->place, fd, SW_PRIVATE_MODE);
    } else {
        *path = sw_format_text("%s/stackweave-XXXXXX" STREAM_EXTENSION, sw_temporary_folder());
        fd = mkostemps(*path, strlen(STREAM_EXTENSION), O_CLOEXEC);
    }
    if (fd < 0 && errno == EEXIST)
        sw_fail_with(error, EEXIST,
                     "%s exists: another run is writing it, or one was killed and left it.\n"
                     "Save it with `stackweave convert` and remove it, or choose another name%s.",
                     *path, with_flag(destination).text);
    else if (fd < 0 && !destination->place.path)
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
    const struct sw_output_place *place = &destination->place;
    if (place->path && !sw_draft_open(draft, place->path))
        return sw_destination_fail(destination, error);
    if (place->path)
        sw_output_place_stamp(place, draft->fd, place->permissions);
    struct sw_output output = {.fd = place->path ? draft->fd : place->fd};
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
    return destination->format->is_recording && destination->place.path;
}

bool sw_destination_deliver(const struct sw_destination *destination, const char *stream_path,
                            const struct sw_profile *profile, const struct sw_filter *filter,
                            struct sw_error *error)
{
    if (sw_destination_is_stream(destination))
        return rename(stream_path, destination->place.path) == 0 ||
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
    sw_output_place_free(&destination->place);
    free(destination->name);
}

void sw_destination_close(struct sw_destination *destination)
{
    if (destination->side)
        release(destination->side);
    free(destination->side);
    release(destination);
    *destination = (struct sw_destination){.place.fd = -1};
}
