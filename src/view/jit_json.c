/* A trace forest as JSON, as docs/jit.md has it. Addresses are text: a double is too short. */
#include "base/text.h"
#include "jitlog/source.h"
#include "view/findings.h"
#include "view/jit.h"
#include "view/json.h"

#include <inttypes.h>
#include <string.h>

#define ADDRESS "\"0x%" PRIx64 "\""

struct writer {
    const struct sw_jit_view *view;
    const struct sw_jit_forest *forest;
    struct sw_output *output;
    struct sw_jit_listing listing; /* of the trace that is being written */
    size_t next_instruction;
};

static void write_string(const struct writer *writer, const char *before, uint32_t string)
{
    sw_json_write_text(writer->output, before, sw_jit_text(writer->forest, string));
}

static void write_list(const struct writer *writer, const char *before, uint32_t list)
{
    SW_AUTO_FREE char *text = sw_copy_text(sw_jit_text(writer->forest, list));
    sw_output_format(writer->output, "%s[", before);
    for (char *rest = list ? text : NULL, *item; (item = strsep(&rest, ","));)
        sw_json_write_text(writer->output, item == text ? "" : ", ", item);
    sw_output_text(writer->output, "]");
}

static void write_id(const struct writer *writer, const char *before,
                     const struct sw_jit_trace *trace)
{
    sw_json_write_number(writer->output, before, trace != NULL, trace ? trace->id : 0);
}

static void write_line(const struct writer *writer, const char *before, struct sw_jit_place place)
{
    sw_output_text(writer->output, before);
    write_string(writer, "\"function\": ", place.scope);
    write_string(writer, ", \"file\": ", place.file);
    sw_output_format(writer->output, ", \"line\": %" PRIu32, place.line);
}

static void write_source(const struct writer *writer, struct sw_jit_place place)
{
    const char *source = sw_jit_source_line(writer->forest, place.file, place.line);
    SW_AUTO_FREE char *spaced = source && !writer->view->hides_source ? sw_copy_text(source) : NULL;
    for (char *tab = spaced; tab && (tab = strchr(tab, '\t'));)
        *tab = ' ';
    sw_json_write_text(writer->output, ", \"source\": ", spaced);
}

static void write_target(const struct writer *writer, struct sw_jit_site to)
{
    if (!to.trace) {
        sw_output_text(writer->output, ", \"leads_to\": null");
        return;
    }
    write_id(writer, ", \"leads_to\": {\"trace\": ", to.trace);
    if (to.op)
        sw_output_format(writer->output, ", \"op\": %td}",
                         to.op - to.trace->stages[SW_JIT_ASM].ops.items);
    else
        sw_output_text(writer->output, ", \"op\": null}");
}

static void write_code(struct writer *writer, size_t op)
{
    const char *comma = "";
    sw_output_text(writer->output, ", \"code\": [");
    for (; writer->next_instruction < writer->listing.instructions.count;
         writer->next_instruction++) {
        const struct sw_jit_instruction *instruction =
            &writer->listing.instructions.items[writer->next_instruction];
        if (instruction->op > op)
            break;
        if (instruction->op < op)
            continue;
        sw_output_format(writer->output, "%s{\"address\": " ADDRESS ", \"bytes\": \"", comma,
                         instruction->address);
        for (size_t i = 0; i < instruction->size; i++)
            sw_output_format(writer->output, "%02x", instruction->bytes[i]);
        sw_json_write_text(writer->output, "\", \"text\": ", instruction->text);
        sw_output_format(writer->output, ", \"patched\": %s, \"stub\": %s",
                         sw_json_truth(instruction->is_patched),
                         sw_json_truth(instruction->is_stub));
        write_target(writer, instruction->leads_to);
        sw_output_text(writer->output, "}");
        comma = ", ";
    }
    sw_output_text(writer->output, "]");
}

static void write_op(struct writer *writer, const struct sw_jit_trace *trace,
                     enum sw_jit_stage_kind kind, size_t index)
{
    const struct sw_jit_op *op = &trace->stages[kind].ops.items[index];
    struct sw_jit_site site = {trace, op};
    sw_output_format(writer->output, "\n{\"index\": %zu", index);
    write_string(writer, ", \"name\": ", op->name);
    sw_json_write_text(writer->output, ", \"result\": ",
                       op->result ? sw_jit_text(writer->forest, op->result) : NULL);
    write_list(writer, ", \"args\": ", op->arguments);
    sw_json_write_text(writer->output,
                       ", \"descr\": ", op->descr ? sw_jit_text(writer->forest, op->descr) : NULL);
    write_list(writer, ", \"fail_args\": ", op->fail_arguments);
    write_line(writer, ", ", sw_jit_place(writer->forest, op->place));
    write_target(writer, sw_jit_follow(writer->forest, site, writer->view->position));
    const struct sw_jit_range *range =
        kind == SW_JIT_ASM ? sw_jit_range_of(writer->forest, site) : NULL;
    if (range)
        sw_output_format(writer->output,
                         ", \"address\": " ADDRESS ", \"size\": %" PRIu32 ", \"samples\": %" PRIu64,
                         range->start + op->offset, op->size,
                         trace->op_samples ? trace->op_samples[index] : 0);
    if (range && writer->view->shows_code)
        write_code(writer, index);
    sw_output_text(writer->output, "}");
}

static void write_stage(struct writer *writer, const struct sw_jit_trace *trace,
                        enum sw_jit_stage_kind kind)
{
    const struct sw_jit_stage *stage = &trace->stages[kind];
    struct sw_output *output = writer->output;
    sw_output_format(output, "\"%s\": {\"passes\": [", sw_jit_stage_name(kind));
    SW_VECTOR_EACH (pass, &stage->passes) {
        sw_output_format(output, "%s{\"first_op\": %" PRIu32,
                         pass == stage->passes.items ? "" : ", ", pass->first_op);
        write_list(writer, ", \"inputs\": ", pass->inputs);
        sw_output_text(output, "}");
    }
    sw_output_text(output, "], \"merge_points\": [");
    SW_VECTOR_EACH (point, &stage->points) {
        struct sw_jit_place place = sw_jit_place(writer->forest, point->place);
        sw_output_format(output, "%s\n{\"before\": %" PRIu32,
                         point == stage->points.items ? "" : ",", point->before);
        write_line(writer, ", ", place);
        write_string(writer, ", \"opcode\": ", place.opcode);
        sw_output_format(output, ", \"offset\": %" PRIu32, place.offset);
        write_source(writer, place);
        sw_output_text(output, "}");
    }
    sw_output_text(output, "], \"ops\": [");
    uint64_t only = writer->view->only_op;
    for (size_t i = 0; i < stage->ops.count; i++) {
        sw_output_text(output, i && only == SW_JIT_EVERY_OP ? "," : "");
        if (only == SW_JIT_EVERY_OP || only == i)
            write_op(writer, trace, kind, i);
    }
    sw_output_text(output, "]}");
}

static void write_stages(struct writer *writer, const struct sw_jit_trace *trace)
{
    const struct sw_jit_view *view = writer->view;
    if (view->marked)
        sw_output_format(writer->output, ", \"op_at_address\": %td",
                         view->marked - trace->stages[SW_JIT_ASM].ops.items);
    sw_output_text(writer->output, ", \"stages\": {");
    for (enum sw_jit_stage_kind kind = 0; kind < SW_JIT_STAGE_COUNT; kind++) {
        sw_output_text(writer->output, kind && !view->names_stage ? ",\n" : "");
        if (!view->names_stage || view->stage == kind)
            write_stage(writer, trace, kind);
    }
    sw_output_text(writer->output, "}");
}

static void write_trace(struct writer *writer, const struct sw_jit_trace *trace)
{
    const struct sw_jit_forest *forest = writer->forest;
    const struct sw_jit_stage *stages = trace->stages;
    struct sw_output *output = writer->output;
    sw_output_format(output, "\n{\"id\": %" PRIu64 ", \"kind\": \"%s\"", trace->id,
                     trace->says_loop ? "loop" : "bridge");
    write_id(writer, ", \"parent\": ", sw_jit_linked(forest, trace->parent));
    write_line(writer, ", ", sw_jit_place(forest, trace->place));
    sw_output_format(
        output,
        ", \"entries\": %" PRIu64 ", \"ops\": {\"noopt\": %zu, \"opt\": %zu, \"asm\": %zu}"
        ", \"samples\": %" PRIu64 ", \"role\": \"%s\", \"aborted\": %s, \"cost\": %" PRIu64,
        trace->entries, stages[SW_JIT_NOOPT].ops.count, stages[SW_JIT_OPT].ops.count,
        stages[SW_JIT_ASM].ops.count, trace->samples, sw_jit_role_name(trace->role),
        sw_json_truth(trace->aborted), writer->view->costs->traces[trace - forest->traces.items]);
    write_string(writer, ", \"driver\": ", trace->driver);
    if (trace->parent)
        sw_output_format(output, ", \"guard\": %" PRIu32 ", \"labels\": [", trace->parent_op);
    else
        sw_output_text(output, ", \"guard\": null, \"labels\": [");
    SW_VECTOR_EACH (label, &trace->labels)
        sw_output_format(output, "%s{\"op\": %" PRIu32 ", \"passes\": %" PRIu64 "}",
                         label == trace->labels.items ? "" : ", ", label->op, label->passes);
    sw_output_text(output, "], \"ranges\": [");
    for (uint32_t i = 0; i < trace->range_count; i++) {
        const struct sw_jit_range *range = &forest->ranges.items[trace->first_range + i];
        sw_output_format(output, "%s{\"start\": " ADDRESS ", \"end\": " ADDRESS "}", i ? ", " : "",
                         range->start, range->end);
    }
    sw_output_text(output, "]");
    if (writer->view->shows_ops)
        write_stages(writer, trace);
    sw_output_text(output, "}");
}

static void write_lines(const struct writer *writer)
{
    static const char *const measures[] = {"samples", "ops_run", "ops_compiled"};
    const struct sw_jit_costs *costs = writer->view->costs;
    sw_output_format(writer->output, "\"measure\": \"%s\", \"cost\": %" PRIu64 ", \"lines\": [",
                     measures[costs->measure], costs->total);
    SW_VECTOR_EACH (line, &costs->lines) {
        struct sw_jit_place place = {line->file, line->scope, .line = line->line};
        write_line(writer, line == costs->lines.items ? "\n{" : ",\n{", place);
        write_source(writer, place);
        sw_output_format(writer->output,
                         ", \"cost\": %" PRIu64 ", \"ops\": %" PRIu64 ", \"guards\": %" PRIu64
                         ", \"bridges\": %" PRIu64 ", \"trace\": %" PRIu64 "}",
                         line->cost, line->ops, line->guards, line->bridges, line->trace->id);
    }
    sw_output_text(writer->output, "],\n");
}

static void write_log(const struct writer *writer)
{
    const struct sw_jit_forest *forest = writer->forest;
    struct sw_output *output = writer->output;
    write_string(writer, "\"machine\": ", forest->machine);
    sw_output_format(output,
                     ", \"bits\": %d, \"version\": %u, \"counters\": {\"entries\": %" PRIu64
                     ", \"labels\": %" PRIu64 ", \"bridges\": %" PRIu64 ", \"unowned\": %" PRIu64
                     "},\n\"callbacks\": [",
                     forest->is_32_bit ? 32 : 64, forest->version, forest->counters.entries,
                     forest->counters.labels, forest->counters.bridges, forest->counters.unowned);
    SW_VECTOR_EACH (callback, &forest->callbacks)
        sw_output_format(output, "%s" ADDRESS, callback == forest->callbacks.items ? "" : ", ",
                         callback->descr_number);
    sw_output_text(output, "], \"redirects\": [");
    SW_VECTOR_EACH (redirect, &forest->redirects) {
        sw_output_format(output, "%s{\"old\": " ADDRESS ", \"new\": " ADDRESS,
                         redirect == forest->redirects.items ? "" : ", ", redirect->old_number,
                         redirect->new_number);
        write_id(writer, ", \"trace\": ", sw_jit_linked(forest, redirect->trace));
        sw_output_text(output, "}");
    }
    sw_output_text(output, "],\n\"findings\": ");
    sw_findings_write_json(writer->view->findings, output);
    sw_output_text(output, ",\n");
}

bool sw_jit_write_json(const struct sw_jit_view *view, struct sw_output *output,
                       struct sw_error *error)
{
    struct writer writer = {view, view->forest, .output = output};
    if (view->shows_code && !sw_jit_can_disassemble(view->forest, error))
        return false;
    sw_output_text(output, "{");
    write_log(&writer);
    write_lines(&writer);
    sw_output_text(output, "\"traces\": [");
    bool written = true;
    for (size_t i = 0, count = 0; i < view->forest->traces.count && written; i++) {
        const struct sw_jit_trace *trace = &view->forest->traces.items[i];
        if (!view->picked[i])
            continue;
        writer.listing.instructions.count = writer.next_instruction = 0;
        written = !view->shows_code ||
                  sw_jit_disassemble(view->forest, trace, view->position, &writer.listing, error);
        sw_output_text(output, count++ ? "," : "");
        write_trace(&writer, trace);
    }
    sw_output_text(output, "]}\n");
    SW_VECTOR_FREE(&writer.listing.instructions);
    return written;
}
