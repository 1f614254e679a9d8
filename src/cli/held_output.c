#include "cli/held_output.h"

#include "api/draft.h"
#include "base/alloc.h"
#include "base/text.h"
#include "cli/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KEPT_SIZE = 16 << 20
};

bool sw_held_output_open(struct sw_held_output *held, struct sw_error *error)
{
    const char *folder = sw_temporary_folder();
    SW_AUTO_FREE char *path = sw_format_text("%s/stackweave-XXXXXX", folder);
    *held = (struct sw_held_output){.fd = mkostemp(path, O_APPEND | O_CLOEXEC)};
    if (held->fd < 0)
        return sw_fail(error,
                       "cannot keep the command's output in %s: %s\n"
                       "Set TMPDIR to a folder that you can write in.",
                       folder, strerror(errno));
    unlink(path);
    return true;
}

void sw_held_output_redirect(const struct sw_held_output *held)
{
    for (int fd = STDIN_FILENO; held && fd <= STDERR_FILENO; fd++)
        if (isatty(fd))
            dup2(fd == STDIN_FILENO ? open("/dev/null", O_RDONLY | O_CLOEXEC) : held->fd, fd);
}

static off_t find_end(struct sw_held_output *held)
{
    struct stat status;
    if (fstat(held->fd, &status) < 0)
        return held->start;
    /* A command that opens /dev/stdout by name empties the file. */
    if (status.st_size < held->start)
        held->start = 0;
    return status.st_size;
}

static void free_before(struct sw_held_output *held, off_t start)
{
    if (start > held->start)
        fallocate(held->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, start);
    held->start = start;
}

void sw_held_output_trim(struct sw_held_output *held)
{
    off_t start = held ? find_end(held) - KEPT_SIZE : 0;
    if (!held || start <= held->start)
        return;
    held->dropped += start - held->start;
    free_before(held, start);
}

void sw_held_output_relay(struct sw_held_output *held)
{
    if (!held)
        return;
    sw_held_output_trim(held);
    if (held->dropped)
        sw_say("the command printed too much to keep; %s bytes are left out here",
               sw_text_number(held->dropped).text);
    held->dropped = 0;
    off_t end = find_end(held), at = held->start;
    for (ssize_t got = 1; got > 0 && at < end; at += SW_MAX(got, 0)) {
        char bytes[1 << 14];
        got = pread(held->fd, bytes, sizeof bytes, at);
        sw_write_all(STDOUT_FILENO, bytes, SW_MAX(got, 0));
    }
    free_before(held, at);
}
