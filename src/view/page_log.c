#include "view/page_log.h"

#include "base/sort.h"
#include "base/text.h"
#include "jitlog/code.h"
#include "jitlog/join.h"
#include "jitlog/source.h"
#include "view/findings.h"
#include "view/jit_text.h"
#include "view/json.h"
#include "view/page.h"

#include <inttypes.h>
#include <string.h>

void sw_page_forest_text(const struct sw_page_forest *page, const char *before, uint32_t string,
                         struct sw_output *output)
{
    sw_json_write_text(output, before, sw_jit_text(&page->forest, string));
}

/* As in jitlog/cost.c, a line is one whatever its scope. */
static uint64_t line_key(uint32_t file, uint32_t scope, uint32_t line)
{
    return (uint64_t)file << 32 | (file ? line : scope);
}

static uint32_t line_of(const struct sw_page_forest *page, struct sw_jit_place place)
{
    uint32_t found = sw_map_get(&page->lines, line_key(place.file, place.scope, place.line));
    return found ? found - 1 : page->lines_of_places[0];
}

static void index_lines(struct sw_page_forest *page)
{
    struct sw_jit_costs *costs = &page->costs;
    for (size_t i = 0; i < costs->lines.count; i++) {
        const struct sw_jit_line_cost *line = &costs->lines.items[i];
        sw_map_put(&page->lines, line_key(line->file, line->scope, line->line), i + 1);
    }
    page->lines_of_places = sw_alloc(page->forest.places.count + 1, sizeof(uint32_t));
    for (size_t i = 0; i <= page->forest.places.count; i++) {
        struct sw_jit_place place = sw_jit_place(&page->forest, i);
        uint64_t key = line_key(place.file, place.scope, place.line);
        if (!sw_map_get(&page->lines, key)) {
            SW_VECTOR_PUSH(&costs->lines,
                           (struct sw_jit_line_cost){place.file, place.scope, .line = place.line});
            sw_map_put(&page->lines, key, costs->lines.count);
        }
        page->lines_of_places[i] = sw_map_get(&page->lines, key) - 1;
    }
}

static bool is_picked(const struct sw_page_forest *page, size_t trace)
{
    return !page->log.picked || page->log.picked[trace];
}

/* Those that were picked come first; then the dearest, and of equals the hottest. */
static void choose_listed(struct sw_page_forest *page)
{
    size_t count = page->forest.traces.count, ops = 0;
    SW_VECTOR(struct sw_page_rank) order = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t rank = (uint64_t)is_picked(page, i) << 63 |
                        SW_MIN(page->costs.traces[i], UINT32_MAX) << 31 |
                        SW_MIN(sw_jit_hotness(&page->forest.traces.items[i]), INT32_MAX);
        SW_VECTOR_PUSH(&order, {~rank, i});
    }
    SW_VECTOR_SORT_BY(&order, key);
    page->is_listed = sw_alloc(count, sizeof *page->is_listed);
    SW_VECTOR_EACH (next, &order) {
        page->is_listed[next->index] = ops < page->log.most_ops;
        for (int kind = 0; kind < SW_JIT_STAGE_COUNT; kind++)
            ops += page->forest.traces.items[next->index].stages[kind].ops.count;
    }
    SW_VECTOR_FREE(&order);
}

static void write_line(const struct sw_page_forest *page, const struct sw_jit_line_cost *line,
                       struct sw_output *output)
{
    const struct sw_jit_forest *forest = &page->forest;
    sw_page_forest_text(page, "{\"file\":", line->file, output);
    sw_page_forest_text(page, ",\"scope\":", line->scope, output);
    const char *source = sw_jit_source_line(forest, line->file, line->line);
    sw_json_write_text(output, ",\"source\":", source ? source + strspn(source, " \t") : "");
    sw_output_format(output,
                     ",\"line\":%u,\"cost\":%" PRIu64 ",\"ops\":%" PRIu64 ",\"guards\":%" PRIu64
                     ",\"bridges\":%" PRIu64 ",\"trace\":%td}",
                     line->line, line->cost, line->ops, line->guards, line->bridges,
                     line->trace ? line->trace - forest->traces.items : -1);
}

static void write_trace(const struct sw_page_forest *page, size_t index, struct sw_output *output)
{
    const struct sw_jit_forest *forest = &page->forest;
    const struct sw_jit_trace *trace = &forest->traces.items[index];
    const struct sw_jit_trace *parent = sw_jit_linked(forest, trace->parent);
    sw_output_format(
        output,
        "{\"id\":%" PRIu64 ",\"role\":\"%s\",\"parent\":%d,\"parentOp\":%u,\"line\":%u,"
        "\"entries\":%" PRIu64 ",\"hotness\":%" PRIu64 ",\"cost\":%" PRIu64
        ",\"ops\":%zu,\"aborted\":%d,\"picked\":%d,\"listed\":%d",
        trace->id, sw_jit_role_name(trace->role), (int)trace->parent - 1, trace->parent_op,
        line_of(page, sw_jit_origin(forest, trace)), trace->entries, sw_jit_hotness(trace),
        page->costs.traces[index], trace->stages[SW_JIT_ASM].ops.count, trace->aborted,
        is_picked(page, index), page->is_listed[index]);
    sw_page_forest_text(page, ",\"driver\":", trace->driver, output);
    sw_page_forest_text(page, ",\"guard\":",
                        parent ? parent->stages[SW_JIT_ASM].ops.items[trace->parent_op].name : 0,
                        output);
    sw_output_text(output, "}");
}

/* By stack, so that the page's filters apply to traces as they do to functions. */
static void write_hits(const struct sw_page_forest *page, struct sw_output *output)
{
    const struct sw_profile *profile = page->log.profile;
    SW_AUTO_FREE uint32_t *spots = sw_jit_spots_of_stacks(profile);
    SW_AUTO_FREE bool *is_sampled = sw_alloc(profile->stacks.count + 1, sizeof *is_sampled);
    SW_VECTOR_EACH (span, &profile->spans)
        is_sampled[span->stack] = spots[span->stack];
    const char *comma = "";
    for (size_t stack = 1; stack <= profile->stacks.count; stack++) {
        const struct sw_jit_spot *spot =
            is_sampled[stack] ? &profile->jit_spots.items[spots[stack] - 1] : NULL;
        const struct sw_jit_trace *trace = spot && spot->log == page->log.index + 1
                                               ? sw_jit_find_id(&page->forest, spot->trace)
                                               : NULL;
        if (!trace)
            continue;
        const struct sw_jit_stage *stage = &trace->stages[SW_JIT_ASM];
        int op = spot->operation <= stage->ops.count ? (int)spot->operation - 1 : -1;
        uint32_t place =
            op < 0 ? sw_jit_prologue_place(&page->forest, trace) : stage->ops.items[op].place;
        struct sw_jit_place at = place ? sw_jit_place(&page->forest, place)
                                       : (struct sw_jit_place){.scope = trace->driver};
        sw_output_format(output, "%s[%zu,%td,%d,%u]", comma, stack,
                         trace - page->forest.traces.items, op, line_of(page, at));
        comma = ",";
    }
}

static void write_summary(const void *context, struct sw_output *output)
{
    static const char *const measures[] = {
        [SW_JIT_BY_SAMPLES] = "samples", [SW_JIT_BY_RUNS] = "runs", [SW_JIT_BY_SIZE] = "size"};
    const struct sw_page_forest *page = context;
    sw_output_format(output, "{\"index\":%zu,\"pid\":%d,\"measure\":\"%s\",\"hasCounters\":%d",
                     page->log.index, page->log.profile->jit_logs.items[page->log.index].pid,
                     measures[page->costs.measure], page->forest.counters.records != 0);
    sw_json_write_text(output, ",\"warning\":", page->warning.message);
    sw_json_write_text(output, ",\"whyNoCode\":", page->why_no_code.message);
    struct sw_findings findings = {0};
    if (!page->log.profile->spans.count)
        findings = sw_findings_of_forest(&page->forest);
    sw_output_text(output, ",\"findings\":");
    sw_findings_write_json(&findings, output);
    sw_findings_free(&findings);
    sw_output_text(output, ",\"lines\":[");
    SW_VECTOR_EACH (line, &page->costs.lines) {
        sw_output_text(output, line == page->costs.lines.items ? "" : ",");
        write_line(page, line, output);
    }
    sw_output_text(output, "],\"traces\":[");
    for (size_t i = 0; i < page->forest.traces.count; i++) {
        sw_output_text(output, i ? "," : "");
        write_trace(page, i, output);
    }
    sw_output_text(output, "],\"hits\":[");
    write_hits(page, output);
    sw_output_text(output, "]}");
}

static void write_forest(struct sw_page_forest *page, struct sw_output *output)
{
    page->costs = sw_jit_costs(&page->forest, page->log.picked);
    sw_jit_can_disassemble(&page->forest, &page->why_no_code);
    index_lines(page);
    choose_listed(page);
    SW_AUTO_FREE char *id = sw_format_text("stackweave-jit-%zu", page->log.index);
    sw_page_write_json(id, write_summary, page, output);
    for (size_t i = 0; i < page->forest.traces.count; i++)
        if (page->is_listed[i])
            sw_page_write_trace(page, &page->forest.traces.items[i], output);
    free(page->is_listed);
    free(page->lines_of_places);
    sw_map_free(&page->lines);
    sw_jit_costs_free(&page->costs);
}

bool sw_page_write_log(struct sw_page_log log, struct sw_output *output)
{
    struct sw_page_forest page = {.log = log};
    bool is_log = sw_jit_forest_of_profile(log.profile, log.index, SW_MODE_WALL, &page.forest,
                                           &page.warning, NULL);
    if (is_log)
        write_forest(&page, output);
    sw_jit_forest_free(&page.forest);
    return is_log;
}
