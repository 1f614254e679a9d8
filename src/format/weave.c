#include "format/weave.h"
#include "format/format.h"
#include "format/weave_reader.h"
#include "format/weave_writer.h"

#include <string.h>

static bool sniff(struct sw_bytes start)
{
    return start.size >= SW_WEAVE_MAGIC_SIZE &&
           !memcmp(start.data, SW_WEAVE_MAGIC, SW_WEAVE_MAGIC_SIZE);
}

static void write_weave(const struct sw_profile *profile, const struct sw_filter *filter,
                        struct sw_output *output)
{
    (void)filter;
    struct sw_error error;
    if (!sw_weave_write(profile, output->fd, &error))
        output->failure = error.code;
}

const struct sw_format sw_weave_format = {
    .name = "weave",
    .extensions = {"weave"},
    .description = "the whole recording",
    .sniff = sniff,
    .read = sw_weave_read_input,
    .write = write_weave,
    .detail = SW_DETAIL_TIMES,
    .keeps_tasks = true,
    .is_binary = true,
    .is_recording = true,
};
