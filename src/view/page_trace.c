/* One trace's operations and machine code, for a page. */
#include "base/text.h"
#include "jitlog/code.h"
#include "view/page.h"
#include "view/page_log.h"

#include <inttypes.h>

struct listing {
    const struct sw_page_forest *page;
    const struct sw_jit_trace *trace;
};

/* As two numbers: an index among the traces, and one among its operations; -1 for none. */
static void write_site(const struct sw_jit_forest *forest, struct sw_jit_site site,
                       struct sw_output *output)
{
    sw_output_format(output, ",%td,%td", site.trace ? site.trace - forest->traces.items : -1,
                     site.trace && site.op ? site.op - site.trace->stages[SW_JIT_ASM].ops.items
                                           : -1);
}

static void write_ops(const struct listing *listing, enum sw_jit_stage_kind kind,
                      struct sw_output *output)
{
    const struct sw_page_forest *page = listing->page;
    const struct sw_jit_forest *forest = &page->forest;
    const struct sw_jit_stage *stage = &listing->trace->stages[kind];
    SW_AUTO_FREE uint64_t *runs =
        kind == SW_JIT_ASM && forest->counters.records ? sw_jit_runs(forest, listing->trace) : NULL;
    for (size_t i = 0; i < stage->ops.count; i++) {
        const struct sw_jit_op *op = &stage->ops.items[i];
        const uint32_t texts[] = {sw_jit_place(forest, op->place).opcode,
                                  op->result,
                                  op->name,
                                  op->arguments,
                                  op->descr,
                                  op->fail_arguments};
        sw_output_format(output, "%s[%u", i ? "," : "", page->lines_of_places[op->place]);
        for (size_t text = 0; text < SW_COUNT(texts); text++)
            sw_page_forest_text(page, ",", texts[text], output);
        struct sw_jit_site from = {kind == SW_JIT_NOOPT ? NULL : listing->trace, op};
        write_site(forest, sw_jit_follow(forest, from, SW_JIT_AT_END), output);
        sw_output_format(output, ",%" PRIu64 "]", runs ? runs[i] : 0);
    }
}

static void write_stage(const struct listing *listing, enum sw_jit_stage_kind kind,
                        struct sw_output *output)
{
    const struct sw_jit_stage *stage = &listing->trace->stages[kind];
    sw_output_format(output, "\"%s\":{\"passes\":[", sw_jit_stage_name(kind));
    for (size_t i = 0; i < stage->passes.count; i++) {
        sw_output_format(output, "%s[%u", i ? "," : "", stage->passes.items[i].first_op);
        sw_page_forest_text(listing->page, ",", stage->passes.items[i].inputs, output);
        sw_output_text(output, "]");
    }
    sw_output_text(output, "],\"ops\":[");
    write_ops(listing, kind, output);
    sw_output_text(output, "]},");
}

static void write_code(const struct listing *listing, struct sw_output *output)
{
    const struct sw_jit_forest *forest = &listing->page->forest;
    struct sw_jit_listing code = {0};
    if (!listing->page->why_no_code.message[0])
        sw_jit_disassemble(forest, listing->trace, SW_JIT_AT_END, &code, NULL);
    SW_VECTOR_EACH (each, &code.instructions) {
        SW_AUTO_FREE char *text = sw_text_printable(each->text);
        sw_output_format(output, "%s[%d,\"%" PRIx64 "\",",
                         each == code.instructions.items ? "" : ",",
                         each->is_stub ? -1 : (int)each->op, each->address);
        sw_output_json(output, text);
        write_site(forest, each->leads_to, output);
        sw_output_text(output, "]");
    }
    SW_VECTOR_FREE(&code.instructions);
}

static void write_listing(const void *context, struct sw_output *output)
{
    sw_output_text(output, "{");
    for (enum sw_jit_stage_kind kind = 0; kind < SW_JIT_STAGE_COUNT; kind++)
        write_stage(context, kind, output);
    sw_output_text(output, "\"code\":[");
    write_code(context, output);
    sw_output_text(output, "]}");
}

void sw_page_write_trace(const struct sw_page_forest *page, const struct sw_jit_trace *trace,
                         struct sw_output *output)
{
    SW_AUTO_FREE char *id = sw_format_text("stackweave-jit-%zu-%td", page->log.index,
                                           trace - page->forest.traces.items);
    sw_page_write_json(id, write_listing, &(struct listing){page, trace}, output);
}
