/* The Gecko profile, for the Firefox Profiler. The first process is the profile itself, and each
 * of the others is a profile inside it. */
#include "base/sort.h"
#include "format/format.h"
#include "format/gecko_thread.h"

#include <inttypes.h>

enum {
    VERSION = 27, /* the profiler upgrades from any that it knows */
    SAMPLE_LIMIT = 4000000,
};

static const char *const categories[SW_GECKO_CATEGORY_COUNT][2] = {
    [SW_GECKO_OTHER] = {"Other", "grey"},
    [SW_GECKO_OWN] = {"Python", "yellow"},
    [SW_GECKO_LIBRARY] = {"Python library", "green"},
    [SW_GECKO_NATIVE] = {"Native", "blue"},
    [SW_GECKO_COLLECTOR] = {"Garbage collector", "orange"},
    [SW_GECKO_KERNEL] = {"Kernel", "purple"},
    [SW_GECKO_COMPILED] = {"Python, compiled", "lightblue"},
};

struct ranked_reading {
    uint64_t process;
    const struct sw_memory_reading *reading;
};

struct writer {
    struct sw_export export;
    struct sw_timeline timeline;
    struct sw_gecko_thinning thinning;
    SW_VECTOR(struct ranked_reading) memory;
    size_t next_reading;
};

static void write_meta(const struct writer *writer, const char *product)
{
    const struct sw_export *export = &writer->export;
    sw_export_number(export, "{\"meta\":{\"version\":", VERSION, 0);
    sw_export_json(export, ",\"product\":", product);
    sw_export_number(export, ",\"startTime\":", export->profile->start_unix_ns / 1000, 3);
    sw_export_number(export, ",\"interval\":", export->period_ns * writer->thinning.one_in, 6);
    sw_export_number(export,
                     ",\"profilingStartTime\":0,\"profilingEndTime\":", writer->timeline.end_ns, 6);
    sw_output_text(export->output,
                   ",\"shutdownTime\":null,\"processType\":0,\"stackwalk\":1,\"debug\":0,"
                   "\"gcpoison\":0,\"asyncstack\":0,\"presymbolicated\":true,\"markerSchema\":[],"
                   "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\","
                   "\"threadCPUDelta\":\"\\u00b5s\"},\"categories\":[");
    for (size_t i = 0; i < SW_COUNT(categories); i++) {
        sw_export_json(export, i ? ",{\"name\":" : "{\"name\":", categories[i][0]);
        sw_export_json(export, ",\"color\":", categories[i][1]);
        sw_output_text(export->output, ",\"subcategories\":[\"Other\"]}");
    }
    sw_output_text(export->output, "]},\n\"libs\":[],\"pausedRanges\":[]");
}

/* A counter's samples are its changes. */
static void write_memory(struct writer *writer, uint32_t process)
{
    const struct sw_export *export = &writer->export;
    const struct sw_memory_reading *last = NULL;
    sw_output_text(export->output,
                   ",\n\"counters\":[{\"name\":\"malloc\",\"category\":\"Memory\",\"description\":"
                   "\"Resident memory\",\"sample_groups\":[{\"id\":0,\"samples\":{\"schema\":"
                   "{\"time\":0,\"count\":1},\"data\":[");
    for (; writer->next_reading < writer->memory.count; writer->next_reading++) {
        const struct sw_memory_reading *reading =
            writer->memory.items[writer->next_reading].reading;
        if (reading->process > process)
            break;
        if (reading->process < process)
            continue;
        sw_export_number(export, last ? ",[" : "[", reading->time_ns, 6);
        sw_output_format(export->output, ",%" PRId64 "]",
                         (int64_t)(reading->resident_bytes - (last ? last->resident_bytes : 0)));
        last = reading;
    }
    sw_output_text(export->output, "]}}]}]");
}

/* Leaves the list of its subprocesses open. Returns the first track of the next process. */
static size_t write_process(struct writer *writer, size_t first, const char *product)
{
    const struct sw_track *tracks = writer->timeline.tracks.items;
    struct sw_output *output = writer->export.output;
    size_t end = first, main = first;
    for (; end < writer->timeline.tracks.count && tracks[end].process == tracks[first].process;
         end++)
        if (tracks[end].tid == tracks[end].pid)
            main = end;
    write_meta(writer, product);
    sw_output_text(output, ",\n\"threads\":[");
    for (size_t i = first; i < end && !output->failure; i++) {
        sw_output_text(output, i > first ? ",\n" : "\n");
        sw_gecko_write_thread(&writer->export, &tracks[i], i == main, &writer->thinning);
    }
    sw_output_text(output, "]");
    if (end > first)
        write_memory(writer, tracks[first].thread->process);
    sw_output_text(output, ",\n\"processes\":[");
    return end;
}

static void write_gecko(const struct sw_profile *profile, const struct sw_filter *filter,
                        struct sw_output *output)
{
    struct writer writer = {.export = sw_export_start(profile, output)};
    writer.timeline = sw_timeline_build(&writer.export);
    uint64_t samples = sw_profile_samples(profile, filter->mode);
    writer.thinning.one_in = samples ? (samples - 1) / SAMPLE_LIMIT + 1 : 1;
    SW_VECTOR_EACH (reading, &profile->memory)
        SW_VECTOR_PUSH(&writer.memory, (struct ranked_reading){reading->process, reading});
    SW_VECTOR_SORT_BY(&writer.memory, process);
    const char *title = sw_export_title(&writer.export);
    SW_AUTO_FREE char *product =
        writer.thinning.one_in > 1
            ? sw_format_text("%s (1 sample in %" PRIu64 ")", title, writer.thinning.one_in)
            : sw_copy_text(title);
    size_t next = write_process(&writer, 0, product);
    for (const char *before = ""; next < writer.timeline.tracks.count; before = ",\n") {
        sw_output_text(output, before);
        next = write_process(&writer, next, "");
        sw_output_text(output, "]}");
    }
    sw_output_text(output, "]}\n");
    SW_VECTOR_FREE(&writer.memory);
    sw_timeline_free(&writer.timeline);
    sw_export_end(&writer.export);
}

const struct sw_format sw_gecko_format = {
    .name = "gecko",
    .extensions = {"gecko.json"},
    .description = "for profiler.firefox.com: a timeline and call trees",
    .write = write_gecko,
    .detail = SW_DETAIL_TIMES,
    .wants_reduced = true,
    .needs_seconds = true,
    .keeps_threads = true,
};
