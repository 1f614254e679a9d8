#include "cli/jit_copy.h"

#include "api/destination.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "jitlog/source.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <zlib.h>

struct copy {
    struct sw_bytes log, source;
};

static void write_plain(const void *content, struct sw_output *output)
{
    const struct copy *copy = content;
    sw_output_bytes(output, copy->log.data, copy->log.size);
    if (copy->source.size)
        sw_output_bytes(output, copy->source.data, copy->source.size);
}

static bool compress_part(gzFile file, struct sw_bytes part)
{
    return gzfwrite(part.data, 1, part.size, file) == part.size;
}

static void write_gzip(const void *content, struct sw_output *output)
{
    const struct copy *copy = content;
    int fd = fcntl(output->fd, F_DUPFD_CLOEXEC, 0);
    gzFile file = gzdopen(fd, "wb");
    if (!file) {
        output->failure = fd < 0 ? errno : ENOMEM;
        sw_auto_close(&fd);
        return;
    }
    errno = ENOMEM; /* zlib's only failure that is no system call's */
    if (!compress_part(file, copy->log) || !compress_part(file, copy->source))
        output->failure = errno;
    if (gzclose(file) != Z_OK && !output->failure)
        output->failure = errno;
}

static void say_missing_source(const struct sw_jit_forest *forest)
{
    struct sw_map files = {0};
    const char *first = NULL;
    SW_VECTOR_EACH (place, &forest->places) {
        const char *file = sw_jit_text(forest, place->file);
        if (!*file || *file == '<' || !place->line ||
            (place->line <= UINT16_MAX && sw_jit_source_line(forest, place->file, place->line)))
            continue;
        first = first ? first : file;
        sw_map_put(&files, place->file, 1);
    }
    if (files.count == 1)
        sw_say("warning: the copy lacks lines of %s", first);
    else if (files.count)
        sw_say("warning: the copy lacks lines of %zu files, such as %s", files.count, first);
    sw_map_free(&files);
}

int sw_jit_copy_write(const struct sw_jit_input *input, const struct sw_arguments *arguments)
{
    static const struct sw_format format = {.name = "a log", .is_binary = true};
    const char *name = arguments->values[SW_OPTION_EMBED_SOURCE];
    const char *log_path = arguments->values[SW_OPTION_LOG];
    size_t size;
    SW_AUTO_FREE uint8_t *source = sw_jit_source_records(&input->forest, &size);
    struct copy copy = {{input->log, input->forest.size}, {source, size}};
    struct sw_destination destination;
    struct sw_error error;
    bool written =
        sw_destination_open_by(&destination, name, &format, "--embed-source", &error) &&
        sw_destination_spares(&destination, arguments->operands[0], &error) &&
        (!log_path || sw_destination_spares(&destination, log_path, &error)) &&
        sw_destination_write_with(&destination, fnmatch("*.gz", name, 0) ? write_plain : write_gzip,
                                  &copy, &error);
    sw_destination_close(&destination);
    if (!written)
        return sw_say_failure(&error);
    say_missing_source(&input->forest);
    return SW_EXIT_SUCCESS;
}
