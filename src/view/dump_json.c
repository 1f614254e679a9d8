/* The list of threads that py-spy writes, with keys of our own after its. */
#include "view/dump.h"

#include "base/text.h"
#include "view/findings.h"
#include "view/json.h"
#include "view/tasks.h"
#include "view/waits.h"

#include <inttypes.h>

static const char *const state_names[SW_STATE_COUNT] = {
    [SW_STATE_GIL] = "gil",
    [SW_STATE_NO_GIL] = "no_gil",
    [SW_STATE_GIL_WAIT] = "gil_wait",
    [SW_STATE_BLOCKED] = "blocked",
    [SW_STATE_BLOCKED_WITH_GIL] = "blocked",
    [SW_STATE_UNKNOWN] = "unknown",
};

static const char *const kind_names[] = {
    [SW_FRAME_PYTHON] = "python",
    [SW_FRAME_NATIVE] = "native",
    [SW_FRAME_MARKER] = "marker",
};

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

static void write_variables(const struct sw_dump_frame *frame, struct sw_output *output)
{
    sw_output_text(output, "[");
    SW_VECTOR_EACH (variable, &frame->variables) {
        sw_output_text(output, variable == frame->variables.items ? "\n" : ",\n");
        sw_json_write_text(output, "      {\"name\": ", variable->name);
        sw_output_format(output, ", \"addr\": %" PRIu64 ", \"arg\": %s", variable->address,
                         sw_json_truth(variable->is_argument));
        sw_json_write_text(output, ", \"repr\": ", variable->repr);
        sw_output_format(output, ", \"cell\": %s}", sw_json_truth(variable->is_cell));
    }
    sw_output_text(output, "]");
}

static void write_frame(const struct sw_dump_view *view, const struct sw_dump_frame *shown,
                        struct sw_output *output)
{
    const struct sw_profile *names = &view->dump->names;
    const struct sw_strings *strings = &names->strings;
    const struct sw_frame *frame = &names->frames.items[shown->frame];
    uint32_t file = frame->file ? frame->file : frame->library;
    uint32_t short_file =
        frame->short_file && !view->filter.full_filenames ? frame->short_file : file;
    sw_json_write_text(output, "    {\"name\": ", sw_strings_get(strings, frame->name));
    sw_json_write_text(output, ", \"filename\": ", sw_strings_get(strings, file));
    sw_json_write_text(output, ", \"module\": ", or_null(sw_strings_get(strings, frame->library)));
    sw_json_write_text(output, ", \"short_filename\": ", sw_strings_get(strings, short_file));
    sw_output_format(output, ", \"line\": %d, \"kind\": \"%s\"", SW_MAX(frame->line, 0),
                     kind_names[frame->kind]);
    sw_output_format(output, ", \"is_entry\": %s, \"is_shim_entry\": %s",
                     sw_json_truth(shown->is_entry), sw_json_truth(shown->is_entry));
    if (frame->flags & SW_FRAME_COMPILED)
        sw_json_write_text(output,
                           ", \"jit\": ", frame->flags & SW_FRAME_INLINED ? "inlined" : "compiled");
    sw_json_write_text(output,
                       ", \"source\": ", sw_profile_source(names, frame->file, frame->line));
    sw_output_text(output, ", \"locals\": ");
    if (view->variables && frame->kind == SW_FRAME_PYTHON)
        write_variables(shown, output);
    else
        sw_output_text(output, "null");
    sw_output_text(output, "}");
}

static bool concerns(const struct sw_finding *finding, const struct sw_dump_thread *thread)
{
    SW_VECTOR_EACH (evidence, &finding->evidence)
        if (evidence->tid == thread->tid)
            return true;
    return false;
}

static void write_findings(const struct sw_findings *findings, const struct sw_dump_thread *thread,
                           struct sw_output *output)
{
    const char *separator = "";
    sw_output_text(output, "[");
    SW_VECTOR_EACH (finding, &findings->all) {
        if (!concerns(finding, thread))
            continue;
        sw_output_text(output, separator);
        sw_finding_write_json(finding, output);
        separator = ", ";
    }
    sw_output_text(output, "]");
}

static void write_signal(const struct sw_dump_signal *signal, struct sw_output *output)
{
    if (!signal->number) {
        sw_output_text(output, "null");
        return;
    }
    sw_output_format(output, "{\"number\": %d", signal->number);
    sw_json_write_text(output, ", \"name\": ", signal->name);
    sw_json_write_number(output, ", \"address\": ", signal->has_address, signal->address);
    sw_json_write_number(output, ", \"sender\": ", signal->sender > 0, (uint64_t)signal->sender);
    sw_output_text(output, "}");
}

static void write_state(const struct sw_dump *dump, const struct sw_dump_thread *thread,
                        struct sw_output *output)
{
    bool runs = sw_mode_counts(SW_MODE_CPU, thread->state);
    bool owns_gil = thread->state == SW_STATE_GIL || thread->state == SW_STATE_BLOCKED_WITH_GIL;
    sw_output_format(output, ",\n   \"active\": %s, \"owns_gil\": %s, \"state\": \"%s\"",
                     sw_json_truth(runs && !thread->is_stopped), sw_json_truth(owns_gil),
                     state_names[thread->state]);
    sw_json_write_text(output, ", \"system_call\": ", thread->system_call);
    sw_output_format(output, ", \"uninterruptible\": %s, \"moved\": %s",
                     sw_json_truth(thread->is_uninterruptible), sw_json_truth(thread->has_moved));
    sw_output_format(output, ",\n   \"collecting\": %s, \"stopped\": %s, \"signal\": ",
                     sw_json_truth(sw_dump_thread_collects(dump, thread)),
                     sw_json_truth(thread->is_stopped));
    write_signal(&thread->signal, output);
}

static void write_thread(const struct sw_dump_view *view, const struct sw_dump_process *process,
                         const struct sw_dump_thread *thread, struct sw_output *output)
{
    sw_output_format(output, "  {\"pid\": %d, \"thread_id\": %" PRIu64 ", \"os_thread_id\": %d",
                     process->pid, thread->id, thread->tid);
    sw_json_write_text(output, ", \"thread_name\": ", or_null(thread->name));
    write_state(view->dump, thread, output);
    sw_output_format(output, ",\n   \"process_info\": null, \"parent_pid\": %d",
                     process->parent_pid);
    sw_json_write_text(output, ", \"command\": ", process->command);
    sw_json_write_text(output, ", \"runtime\": ", or_null(process->runtime));
    sw_output_text(output, ",\n   \"wait\": ");
    sw_wait_write_json(view->dump, thread, output);
    sw_output_text(output, ", \"findings\": ");
    write_findings(view->findings, thread, output);
    sw_output_text(output, ", \"tasks\": ");
    if (view->tasks)
        sw_tasks_write_json(view->dump, thread, output);
    else
        sw_output_text(output, "null");
    sw_output_text(output, ",\n   \"frames\": [");
    const char *separator = "\n";
    SW_VECTOR_EACH (frame, &thread->frames) {
        if (!sw_filter_shows(&view->filter, &view->dump->names.frames.items[frame->frame]))
            continue;
        sw_output_text(output, separator);
        write_frame(view, frame, output);
        separator = ",\n";
    }
    sw_output_text(output, "]}");
}

void sw_dump_write_json(const struct sw_dump_view *view, struct sw_output *output)
{
    const char *separator = "\n";
    sw_output_text(output, "[");
    SW_VECTOR_EACH (process, &view->dump->processes) {
        SW_VECTOR_EACH (thread, &process->threads) {
            if (!sw_dump_view_shows(view, thread))
                continue;
            sw_output_text(output, separator);
            write_thread(view, process, thread, output);
            separator = ",\n";
        }
    }
    sw_output_text(output, "\n]\n");
}
