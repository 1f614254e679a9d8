/* A profile's page: the recording, and what only the C side can work out from it. */
#include "base/sort.h"
#include "base/text.h"
#include "format/html.h"
#include "jitlog/join.h"
#include "profile/amount.h"
#include "profile/gil_ledger.h"
#include "profile/resident.h"
#include "profile/thread_times.h"
#include "view/findings.h"
#include "view/json.h"
#include "view/page.h"
#include "view/page_log.h"
#include "view/summary.h"

#include <inttypes.h>
#include <string.h>

/* They bound the time that a page takes to write, and keep its traces to a few megabytes. */
enum {
    MOST_LOGS = 8,
    MOST_LISTED_OPS = 300000,
};

static char *title_of(const struct sw_profile *profile)
{
    SW_VECTOR_EACH (process, &profile->processes)
        if (process->command)
            return sw_text_printable(sw_strings_get(&profile->strings, process->command));
    return sw_copy_text("A profile");
}

static void write_start(const struct sw_filter *filter, struct sw_output *output)
{
    sw_output_format(output,
                     "\"start\": {\"mode\": \"%s\", \"native\": %s, \"internals\": %s, "
                     "\"weight\": \"%s\"}, \"fullFilenames\": %s",
                     sw_mode_name(filter->mode), sw_json_truth(!filter->no_native),
                     sw_json_truth(filter->internals), sw_weighting_name(filter->weight),
                     sw_json_truth(filter->full_filenames));
}

static void write_modes(const struct sw_profile *profile, struct sw_output *output)
{
    for (enum sw_mode mode = SW_MODE_CPU; mode <= SW_MODE_GIL; mode++) {
        SW_AUTO_FREE char *counts = sw_summary_counts(profile, mode);
        sw_output_format(output, "%s\"%s\": {\"counts\": ", mode == SW_MODE_CPU ? "{" : ", ",
                         sw_mode_name(mode));
        sw_output_json(output, counts);
        sw_output_text(output, ", \"whyEmpty\": ");
        sw_output_json(
            output, sw_profile_samples(profile, mode) ? "" : sw_summary_why_empty(profile, mode));
        sw_output_text(output, "}");
    }
    sw_output_text(output, "}");
}

static void write_remarks(const struct sw_profile *profile, const struct sw_filter *filter,
                          struct sw_output *output)
{
    struct sw_output remarks = {.fd = -1};
    sw_summary_write_remarks(profile, filter, &remarks);
    sw_output_text(output, "[");
    char *line = remarks.buffer, *end = line + (remarks.failure ? 0 : remarks.used);
    for (char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
        *newline = '\0';
        sw_output_text(output, line == remarks.buffer ? "" : ", ");
        sw_output_json(output, line);
    }
    sw_output_text(output, "]");
}

/* Contention is worked out afresh, as a reader of the page would: a filter or a merge loses it. */
static void write_findings(const struct sw_profile *profile, const struct sw_filter *filter,
                           struct sw_output *output)
{
    struct sw_profile as_read = *profile;
    as_read.contention = sw_contention_of(profile);
    struct sw_findings findings = sw_findings_of_profile(&as_read, filter);
    sw_findings_write_json(&findings, output);
    sw_findings_free(&findings);
    sw_contention_free(&as_read.contention);
}

static void write_rises(const struct sw_profile *profile, struct sw_output *output)
{
    SW_AUTO_FREE uint64_t *bytes = sw_rises_at_peak(profile);
    sw_output_text(output, "[");
    for (size_t i = 0; i < profile->rises.count; i++)
        sw_output_format(output, "%s%" PRIu64, i ? "," : "", bytes[i]);
    sw_output_text(output, "]");
}

static void write_facts(const struct sw_profile *profile, struct sw_filter filter,
                        struct sw_output *output)
{
    sw_output_text(output, ",\n\"profile\": {");
    write_start(&filter, output);
    filter.weight = SW_WEIGHT_SAMPLES;
    sw_output_format(output, ",\n\"knowsStates\": %s, \"knowsLines\": %s, \"freeThreaded\": %s",
                     sw_json_truth(sw_profile_knows_states(profile)),
                     sw_json_truth(sw_profile_knows_lines(profile)),
                     sw_json_truth(sw_profile_is_free_threaded(profile)));
    sw_output_text(output, ",\n\"modes\": ");
    write_modes(profile, output);
    sw_output_text(output, ",\n\"remarks\": ");
    write_remarks(profile, &filter, output);
    sw_output_text(output, ",\n\"findings\": ");
    write_findings(profile, &filter, output);
    sw_output_text(output, ",\n\"risesAtPeak\": ");
    write_rises(profile, output);
    sw_output_text(output, "}");
}

/* The one that was asked for, and then the busiest. Returns how many it put in `written`. */
static size_t write_logs(const struct sw_jit_page *page, size_t *written, struct sw_output *output)
{
    const struct sw_profile *profile = page->profile;
    if (!profile->jit_logs.count)
        return 0;
    SW_AUTO_FREE uint64_t *samples = sw_jit_samples_of_logs(profile, SW_MODE_WALL);
    SW_VECTOR(struct sw_page_rank) order = {0};
    for (size_t i = 0; i < profile->jit_logs.count; i++)
        SW_VECTOR_PUSH(&order, {i == page->log ? 0 : ~samples[i], i});
    SW_VECTOR_SORT_BY(&order, key);
    size_t wanted = SW_MIN(order.count, MOST_LOGS), count = 0;
    for (size_t i = 0; i < wanted; i++) {
        struct sw_page_log log = {profile, order.items[i].index, i ? NULL : page->picked,
                                  i ? MOST_LISTED_OPS / wanted : MOST_LISTED_OPS};
        if (sw_page_write_log(log, output))
            written[count++] = log.index;
    }
    SW_VECTOR_FREE(&order);
    return count;
}

static void write_page(const struct sw_jit_page *page, const char *kind, struct sw_output *output)
{
    const struct sw_profile *profile = page->profile;
    sw_page_begin(page->title, output);
    sw_html_write_recording(profile, output);
    size_t logs[MOST_LOGS], count = write_logs(page, logs, output);
    sw_page_begin_facts(kind, page->title, output);
    if (profile->spans.count || strcmp(kind, "jit") != 0)
        write_facts(profile, page->filter, output);
    sw_output_format(output, ",\n\"logCount\": %zu, \"logs\": [", profile->jit_logs.count);
    for (size_t i = 0; i < count; i++)
        sw_output_format(output, "%s%zu", i ? ", " : "", logs[i]);
    sw_output_text(output, "]");
    sw_page_end(output);
}

void sw_page_write_profile(const struct sw_profile *profile, const struct sw_filter *filter,
                           struct sw_output *output)
{
    SW_AUTO_FREE char *title = title_of(profile);
    size_t log = profile->jit_logs.count ? sw_jit_busiest_log(profile, SW_MODE_WALL) : 0;
    write_page(&(struct sw_jit_page){profile, *filter, title, .log = log}, "profile", output);
}

void sw_page_write_jit(const struct sw_jit_page *page, struct sw_output *output)
{
    write_page(page, "jit", output);
}
