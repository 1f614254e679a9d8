#include "api/formats.h"

#include "format/folded.h"
#include "format/weave_writer.h"
#include "view/flamegraph.h"

#include <stdio.h>
#include <string.h>

static void write_weave(const struct sw_profile *profile, const struct sw_filter *filter,
                        struct sw_output *output)
{
    (void)filter;
    struct sw_error error;
    if (!sw_weave_write(profile, output->fd, &error))
        output->failure = error.code;
}

/* Rows without a writer come last. They are here so that asking for one gets a straight answer. */
static const struct sw_format formats[] = {
    {"flamegraph", {"svg"}, "a flame graph for a browser", .write = sw_flamegraph_write},
    {"raw", {"folded", "txt"}, "folded stacks, one a line", .write = sw_folded_write},
    {"weave", {"weave"}, "the whole recording", .write = write_weave, .is_recording = true},
    {.name = "html"},
    {.name = "chrometrace", .extensions = {"trace.json"}},
    {.name = "gecko", .extensions = {"gecko.json"}},
    {.name = "speedscope", .extensions = {"json"}},
    {.name = "pprof", .extensions = {"pb.gz"}},
    {.name = "pstats"},
    {.name = "vmprof"},
    {.name = "gperftools"},
};

const struct sw_format *sw_format_at(size_t index)
{
    return index < SW_COUNT(formats) && formats[index].write ? &formats[index] : NULL;
}

static bool has_extension(const char *path, const char *extension)
{
    if (!extension || strlen(path) <= strlen(extension))
        return false;
    const char *end = path + strlen(path) - strlen(extension);
    return end[-1] == '.' && strcasecmp(end, extension) == 0;
}

static const struct sw_format *find(const char *name, const char *path)
{
    for (const struct sw_format *format = formats; format < formats + SW_COUNT(formats); format++) {
        if (name
                ? strcasecmp(name, format->name) == 0
                : has_extension(path, format->name) || has_extension(path, format->extensions[0]) ||
                      has_extension(path, format->extensions[1]))
            return format;
    }
    return NULL;
}

const struct sw_format *sw_format_choose(const char *name, const char *path, struct sw_error *error)
{
    const struct sw_format *format = name || path ? find(name, path) : sw_format_at(0);
    if (format && format->write)
        return format;
    char known[256] = "";
    for (size_t i = 0; sw_format_at(i); i++)
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s (.%s)", i ? ", " : "",
                 formats[i].name, formats[i].extensions[0]);
    if (format)
        sw_fail(error, "this version cannot write %s yet; the formats are %s", format->name, known);
    else if (name)
        sw_fail(error, "unknown format '%.200s'; the formats are %s", name, known);
    else
        sw_fail(error, "cannot tell a format from the name '%.400s'; choose with -f from %s", path,
                known);
    return NULL;
}
