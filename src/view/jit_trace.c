/* One stage of a trace: its operations under their source lines, and their machine code. */
#include "base/text.h"
#include "view/jit_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    SOURCE_COLUMNS = 200,
    SHOWN_BYTES = 12,
};

struct sheet {
    const struct sw_jit_view *view;
    const struct sw_jit_trace *trace;
    const struct sw_jit_stage *stage;
    struct sw_output *output;
    bool has_samples;
    struct sw_map passes; /* a label's descr number to its index + 1 */
    struct sw_jit_listing listing;
    size_t next_instruction;
    uint32_t place; /* the last that was written */
};

static void write_indent(const struct sheet *sheet, int more)
{
    sw_output_format(sheet->output, "%*s", (sheet->has_samples ? 8 : 0) + more, "");
}

static void write_list(const struct sheet *sheet, uint32_t list)
{
    SW_AUTO_FREE char *text = sw_text_printable(sw_jit_text(sheet->view->forest, list));
    const char *item = text;
    for (const char *comma; (comma = strchr(item, ',')); item = comma + 1)
        sw_output_format(sheet->output, "%.*s, ", (int)(comma - item), item);
    sw_output_text(sheet->output, item);
}

static void write_facts(const struct sheet *sheet)
{
    const struct sw_jit_forest *forest = sheet->view->forest;
    const struct sw_jit_trace *trace = sheet->trace, *parent = sw_jit_linked(forest, trace->parent);
    struct sw_output *output = sheet->output;
    SW_AUTO_FREE char *title =
        sw_format_text("Trace %" PRIu64 ": %s%s", trace->id, trace->aborted ? "aborted " : "",
                       sw_jit_role_name(trace->role));
    sw_style_write(sheet->view->style, SW_BOLD, title, output);
    sw_output_text(output, " in ");
    sw_jit_write_place(sheet->view, sw_jit_origin(forest, trace), output);
    if (trace->driver) {
        sw_output_text(output, "\ndriver   ");
        sw_jit_write_string(sheet->view, trace->driver, output);
    }
    if (parent)
        sw_output_format(output, "\nfrom     trace %" PRIu64 ", at operation %" PRIu32 " of asm",
                         parent->id, trace->parent_op);
    sw_output_text(output, "\nops      ");
    for (int i = 0; i < SW_JIT_STAGE_COUNT; i++)
        sw_output_format(output, "%s%s %s", i ? ", " : "",
                         sw_text_number(trace->stages[i].ops.count).text, sw_jit_stage_name(i));
    if (forest->counters.records && trace->range_count)
        sw_output_format(output, "\nentries  %s", sw_text_number(trace->entries).text);
    if (forest->has_samples)
        sw_output_format(output, "\nsamples  %s", sw_text_number(trace->samples).text);
    for (uint32_t i = 0; i < trace->range_count; i++) {
        const struct sw_jit_range *range = &forest->ranges.items[trace->first_range + i];
        sw_output_format(output, "\ncode     0x%" PRIx64 " to 0x%" PRIx64, range->start,
                         range->end);
    }
    const struct sw_jit_redirect *redirect =
        trace->redirect ? &forest->redirects.items[trace->redirect - 1] : NULL;
    if (redirect && redirect->trace && redirect->position <= sheet->view->position)
        sw_output_format(output, "\ncalls    now go to trace %" PRIu64,
                         sw_jit_linked(forest, redirect->trace)->id);
    sw_output_text(output, "\n");
}

/* The source line if it is another, and then the bytecode. */
static void move_to(struct sheet *sheet, uint32_t number)
{
    const struct sw_jit_view *view = sheet->view;
    struct sw_jit_place place = sw_jit_place(view->forest, number);
    struct sw_jit_place last = sw_jit_place(view->forest, sheet->place);
    if (!number || number == sheet->place)
        return;
    if (!sheet->place || place.file != last.file || place.line != last.line) {
        sw_jit_write_place(view, place, sheet->output);
        SW_AUTO_FREE char *source = sw_jit_shown_source(view, place, SOURCE_COLUMNS);
        sw_output_text(sheet->output, source ? "  " : "");
        sw_style_write(view->style, SW_BOLD, source ? source : "", sheet->output);
        sw_output_text(sheet->output, "\n");
    }
    sheet->place = number;
    SW_AUTO_FREE char *opcode = sw_text_printable(sw_jit_text(view->forest, place.opcode));
    SW_AUTO_FREE char *bytecode = sw_format_text("%s @%" PRIu32 "\n", opcode, place.offset);
    write_indent(sheet, 2);
    sw_style_write(view->style, SW_DIM, bytecode, sheet->output);
}

static void write_target(const struct sheet *sheet, struct sw_jit_site to)
{
    if (!to.trace)
        return;
    SW_AUTO_FREE char *text =
        to.op ? sw_format_text("  -> %s %" PRIu64 ", label at %td of asm",
                               sw_jit_role_name(to.trace->role), to.trace->id,
                               to.op - to.trace->stages[SW_JIT_ASM].ops.items)
              : sw_format_text("  -> %s %" PRIu64, sw_jit_role_name(to.trace->role), to.trace->id);
    sw_style_write(sheet->view->style, SW_BOLD, text, sheet->output);
}

static void write_notes(const struct sheet *sheet, const struct sw_jit_op *op)
{
    const struct sw_jit_forest *forest = sheet->view->forest;
    const char *name = sw_jit_text(forest, op->name);
    struct sw_jit_site to =
        sw_jit_follow(forest, (struct sw_jit_site){sheet->trace, op}, sheet->view->position);
    write_target(sheet, to);
    if (!to.trace && strncmp(name, "call_assembler", 14) == 0 &&
        strcmp(sw_jit_text(forest, op->descr), "<Loop-1>") == 0)
        sw_output_text(sheet->output, "  -> a temporary callback into the interpreter");
    if (!forest->counters.records)
        return;
    if (to.trace && sw_jit_is_guard(forest, op)) {
        sw_output_text(sheet->output, ", taken ");
        sw_jit_write_count(to.trace->entries, "time", "times", sheet->output);
    }
    size_t label = strcmp(name, "label") ? 0 : sw_map_get(&sheet->passes, op->descr_number);
    if (label) {
        sw_output_text(sheet->output, "  passed ");
        sw_jit_write_count(sheet->trace->labels.items[label - 1].passes, "time", "times",
                           sheet->output);
    }
}

static void write_op(const struct sheet *sheet, size_t index)
{
    const struct sw_jit_view *view = sheet->view;
    const struct sw_jit_op *op = &sheet->stage->ops.items[index];
    struct sw_output *output = sheet->output;
    uint64_t samples = sheet->has_samples ? sheet->trace->op_samples[index] : 0;
    if (sheet->has_samples)
        sw_output_format(output, "%8s", samples ? sw_text_number(samples).text : "");
    sw_output_format(output, "%s%7zu  ", op == view->marked ? ">" : " ", index);
    sw_jit_write_string(view, op->result, output);
    sw_output_text(output, op->result ? " = " : "");
    sw_jit_write_string(view, op->name, output);
    sw_output_text(output, "(");
    write_list(sheet, op->arguments);
    sw_output_text(output, op->arguments && op->descr ? ", " : "");
    sw_output_text(output, op->descr ? "descr=" : "");
    sw_jit_write_string(view, op->descr, output);
    sw_output_text(output, op->fail_arguments ? ") [" : ")");
    write_list(sheet, op->fail_arguments);
    sw_output_text(output, op->fail_arguments ? "]" : "");
    write_notes(sheet, op);
    sw_output_text(output, "\n");
}

static void write_code(struct sheet *sheet, size_t op)
{
    bool has_stubs = false;
    for (; sheet->next_instruction < sheet->listing.instructions.count; sheet->next_instruction++) {
        const struct sw_jit_instruction *instruction =
            &sheet->listing.instructions.items[sheet->next_instruction];
        if (instruction->op > op)
            break;
        if (instruction->op < op)
            continue;
        if (instruction->is_stub && !has_stubs) {
            write_indent(sheet, 10);
            sw_output_text(sheet->output, "slow paths, and the stubs of guards:\n");
            has_stubs = true;
        }
        char bytes[2 * sizeof instruction->bytes + 1] = "";
        for (size_t i = 0; i < instruction->size; i++)
            snprintf(bytes + 2 * i, 3, "%02x", instruction->bytes[i]);
        SW_AUTO_FREE char *start =
            sw_format_text("%" PRIx64 "  %-*s", instruction->address, 2 * SHOWN_BYTES, bytes);
        write_indent(sheet, 14);
        sw_style_write(sheet->view->style, SW_DIM, start, sheet->output);
        sw_output_format(sheet->output, "  %s%s", instruction->text,
                         instruction->is_patched ? "  (patched)" : "");
        write_target(sheet, instruction->leads_to);
        sw_output_text(sheet->output, "\n");
    }
}

static void write_pass(struct sheet *sheet, enum sw_jit_stage_kind kind, size_t number)
{
    const struct sw_jit_stage *stage = sheet->stage;
    const struct sw_jit_pass *pass = &stage->passes.items[number];
    struct sw_jit_pass end = {stage->ops.count, stage->points.count, 0};
    if (number + 1 < stage->passes.count)
        end = pass[1];
    SW_AUTO_FREE char *heading =
        sw_format_text("Stage %s%s%s", sw_jit_stage_name(kind), number ? ", logged again" : "",
                       sheet->has_samples ? ", with samples" : "");
    sw_style_write_heading(sheet->view->style, heading, sheet->output);
    sw_output_text(sheet->output, "inputs   ");
    write_list(sheet, pass->inputs);
    sw_output_text(sheet->output, "\n");
    sheet->place = 0;
    bool is_whole = sheet->view->only_op == SW_JIT_EVERY_OP;
    for (size_t op = pass->first_op, point = pass->first_point; op <= end.first_op; op++) {
        for (; point < end.first_point && stage->points.items[point].before <= op; point++)
            if (is_whole)
                move_to(sheet, stage->points.items[point].place);
        if (op == end.first_op || (!is_whole && op != sheet->view->only_op))
            continue;
        move_to(sheet, stage->ops.items[op].place);
        write_op(sheet, op);
        write_code(sheet, op);
    }
}

enum sw_jit_stage_kind sw_jit_shown_stage(const struct sw_jit_view *view,
                                          const struct sw_jit_trace *trace)
{
    if (view->names_stage)
        return view->stage;
    if (trace->op_samples)
        return SW_JIT_ASM;
    return trace->stages[SW_JIT_OPT].passes.count ? SW_JIT_OPT : SW_JIT_NOOPT;
}

bool sw_jit_write_trace(const struct sw_jit_view *view, const struct sw_jit_trace *trace,
                        struct sw_output *output, struct sw_error *error)
{
    enum sw_jit_stage_kind kind = sw_jit_shown_stage(view, trace);
    struct sheet sheet = {view, trace, &trace->stages[kind], output,
                          .has_samples = kind == SW_JIT_ASM && trace->op_samples};
    if (view->shows_code &&
        !sw_jit_disassemble(view->forest, trace, view->position, &sheet.listing, error))
        return false;
    for (size_t i = 0; i < trace->labels.count; i++)
        sw_map_put(&sheet.passes,
                   trace->stages[SW_JIT_ASM].ops.items[trace->labels.items[i].op].descr_number,
                   i + 1);
    write_facts(&sheet);
    for (size_t i = 0; i < sheet.stage->passes.count; i++)
        write_pass(&sheet, kind, i);
    if (!sheet.stage->passes.count)
        sw_output_format(output, "\nIt never reached the stage %s.\n", sw_jit_stage_name(kind));
    sw_map_free(&sheet.passes);
    SW_VECTOR_FREE(&sheet.listing.instructions);
    return true;
}
