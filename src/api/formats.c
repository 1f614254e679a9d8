#include "api/formats.h"

#include "api/relatives.h"
#include "format/html.h"
#include "view/flamegraph.h"
#include "view/page.h"

#include <stdio.h>
#include <string.h>

static const struct sw_format flamegraph = {"flamegraph",
                                            {"svg"},
                                            "a flame graph for a browser",
                                            .write = sw_flamegraph_write,
                                            .takes_weight = true};
const struct sw_format sw_html_format = {
    .name = "html",
    .extensions = {"html", "htm"},
    .description = "a page with every view, and the recording",
    .sniff = sw_html_sniff,
    .read = sw_html_read,
    .write = sw_page_write_profile,
    .detail = SW_DETAIL_TIMES,
    .takes_weight = true,
    .keeps_threads = true,
    .keeps_tasks = true,
    .shows_source = true,
};

/* A longer extension comes before one that it ends with, and a format with a mark of its own before
 * those that are told by their looks. */
static const struct sw_format *const formats[] = {
    &sw_html_format,  &flamegraph,           &sw_weave_format,  &sw_chrometrace_format,
    &sw_gecko_format, &sw_speedscope_format, &sw_vmprof_format, &sw_gperftools_format,
    &sw_pprof_format, &sw_pstats_format,     &sw_folded_format,
};

const struct sw_format *sw_format_at(size_t index)
{
    return index < SW_COUNT(formats) ? formats[index] : NULL;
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
    for (size_t i = 0; i < SW_COUNT(formats); i++) {
        const struct sw_format *format = formats[i];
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
    return sw_format_choose_by(name, path, "-f", error);
}

const struct sw_format *sw_format_choose_by(const char *name, const char *path, const char *means,
                                            struct sw_error *error)
{
    const struct sw_format *format = name || path ? find(name, path) : sw_format_at(0);
    if (format)
        return format;
    char known[256] = "";
    for (size_t i = 0; sw_format_at(i); i++)
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s (.%s)", i ? ", " : "",
                 sw_format_at(i)->name, sw_format_at(i)->extensions[0]);
    if (name)
        sw_fail(error, "unknown format '%.200s'; the formats are %s", name, known);
    else
        sw_fail(error, "cannot tell a format from the name '%.400s'; choose with %s from %s", path,
                means, known);
    return NULL;
}

static const struct sw_format *recognise(struct sw_input *input, struct sw_error *error)
{
    struct sw_bytes start = sw_input_look(input, SW_SNIFF_SIZE);
    start.size = SW_MIN(start.size, SW_SNIFF_SIZE);
    for (size_t i = 0; i < SW_COUNT(formats); i++)
        if (formats[i]->sniff && formats[i]->sniff(start))
            return formats[i];
    const char *relative = sw_relative_describe(start);
    if (relative)
        sw_fail(error, "this is %s", relative);
    else
        sw_fail(error, "not a profile that stackweave reads: its own page or .weave recording, "
                       "folded stacks, pprof, speedscope, vmprof or gperftools");
    return NULL;
}

bool sw_format_read(struct sw_reading *reading, struct sw_error *error)
{
    if (!sw_input_check(reading->input, error))
        return false;
    const struct sw_format *format = recognise(reading->input, error);
    return sw_reading_conclude(reading, format && format->read(reading, error), error);
}
