/* stackweave jit: what PyPy's JIT made of a program, and what that costs. */
#include "view/jit.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/jit_copy.h"
#include "cli/jit_input.h"
#include "cli/jit_output.h"
#include "cli/messages.h"
#include "jitlog/query.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

struct call {
    const char *const *values;
    struct sw_choice choice;
    struct sw_jit_query *query;
    uint64_t which; /* of --trace */
    bool is_address;
    uint64_t after; /* the id that --at names, if it does */
    bool is_after_trace;
    struct sw_jit_view view;
    struct sw_jit_input input;
    const struct sw_jit_trace *trace;
};

static bool read_stage(struct call *call, struct sw_error *error)
{
    struct sw_jit_view *view = &call->view;
    const char *name = call->values[SW_OPTION_STAGE];
    view->shows_code = call->values[SW_OPTION_CODE];
    view->names_stage = name || view->shows_code || call->is_address;
    view->shows_ops = view->names_stage || call->values[SW_OPTION_TRACE];
    view->stage = name ? SW_JIT_NOOPT : SW_JIT_ASM;
    while (name && strcasecmp(name, sw_jit_stage_name(view->stage)) != 0)
        if (++view->stage == SW_JIT_STAGE_COUNT)
            return sw_fail(error, "--stage needs noopt, opt or asm, not '%.200s'", name);
    return !view->shows_code || view->stage == SW_JIT_ASM ||
           sw_fail(error, "only the stage asm has machine code; leave --stage out");
}

static bool read_trace(struct call *call, struct sw_error *error)
{
    const char *which = call->values[SW_OPTION_TRACE], *op = call->values[SW_OPTION_OP];
    call->is_address = which && strncasecmp(which, "0x", 2) == 0;
    call->view.only_op = SW_JIT_EVERY_OP;
    if (which && !sw_options_whole_number(which, UINT64_MAX, &call->which))
        return sw_fail(
            error, "--trace needs an id, or an address that starts with 0x, not '%.200s'", which);
    if (op && !sw_options_whole_number(op, UINT32_MAX, &call->view.only_op))
        return sw_fail(error, "--op needs the number of an operation, not '%.200s'", op);
    return !op || which || sw_fail(error, "--op needs --trace");
}

static bool read_when(struct call *call, struct sw_error *error)
{
    const char *when = call->values[SW_OPTION_AT];
    call->view.position = when && strcmp(when, "written") == 0 ? SW_JIT_AS_WRITTEN : SW_JIT_AT_END;
    call->is_after_trace = when && strcmp(when, "written") != 0 && strcmp(when, "end") != 0;
    if (call->is_after_trace && !sw_options_whole_number(when, UINT64_MAX, &call->after))
        return sw_fail(error, "--at needs written, end or the id of a trace, not '%.200s'", when);
    return !when || call->view.shows_ops || call->values[SW_OPTION_TREE] ||
           sw_fail(error, "--at needs --trace, --stage, --code or --tree");
}

static bool check_together(const struct sw_arguments *arguments, struct sw_error *error)
{
    static const enum sw_option pairs[][2] = {
        {SW_OPTION_TRACE, SW_OPTION_QUERY},
        {SW_OPTION_TREE, SW_OPTION_STAGE},
        {SW_OPTION_TREE, SW_OPTION_CODE},
        {SW_OPTION_TREE, SW_OPTION_OP},
        {SW_OPTION_MIN_PERCENT, SW_OPTION_JSON},
        {SW_OPTION_EMBED_SOURCE, SW_OPTION_NO_SOURCE},
        {SW_OPTION_EMBED_SOURCE, SW_OPTION_QUERY},
        {SW_OPTION_EMBED_SOURCE, SW_OPTION_TRACE},
        {SW_OPTION_EMBED_SOURCE, SW_OPTION_STAGE},
        {SW_OPTION_EMBED_SOURCE, SW_OPTION_CODE},
        {SW_OPTION_EMBED_SOURCE, SW_OPTION_TREE},
        {SW_OPTION_EMBED_SOURCE, SW_OPTION_JSON},
        {SW_OPTION_EMBED_SOURCE, SW_OPTION_JIT_OUTPUT},
    };
    for (size_t i = 0; i < SW_COUNT(pairs); i++)
        if (!sw_options_exclude(arguments, pairs[i][0], pairs[i][1], error))
            return false;
    char *paths[] = {arguments->operands[0], (char *)arguments->values[SW_OPTION_LOG], NULL};
    return sw_jit_output_check(arguments, error) && sw_inputs_check(paths, error);
}

static bool read_call(const struct sw_arguments *arguments, struct call *call,
                      struct sw_error *error)
{
    if (arguments->operand_count != 1)
        return sw_fail(error, "jit needs one file: a JIT log, or a recording that holds one%s",
                       arguments->operand_count ? "; a vmprof file's log goes after --log" : "");
    const char *query = call->values[SW_OPTION_QUERY];
    call->view.style = sw_style_for(STDOUT_FILENO);
    call->view.is_narrowed = query || call->values[SW_OPTION_TRACE];
    call->view.full_filenames = call->values[SW_OPTION_FULL_FILENAMES];
    call->view.hides_source = call->values[SW_OPTION_NO_SOURCE];
    call->view.least_percent = -1;
    return check_together(arguments, error) && sw_choice_read(arguments, &call->choice, error) &&
           read_trace(call, error) && read_stage(call, error) && read_when(call, error) &&
           sw_options_least_percent(arguments, &call->view.least_percent, error) &&
           (!query || (call->query = sw_jit_query_parse(query, error)));
}

static const struct sw_jit_trace *find_id(const struct sw_jit_forest *forest, uint64_t id,
                                          struct sw_error *error)
{
    const struct sw_jit_trace *trace = sw_jit_find_id(forest, id), *all = forest->traces.items;
    if (!trace && forest->traces.count)
        sw_fail(error, "the log has no trace %" PRIu64 "; its ids run from %" PRIu64 " to %" PRIu64,
                id, all[0].id, all[forest->traces.count - 1].id);
    else if (!trace)
        sw_fail(error, "the log has no traces");
    return trace;
}

/* Stitches and redirects follow the trace that they lead to, so they come before the next one. */
static bool find_position(struct call *call, struct sw_error *error)
{
    const struct sw_jit_forest *forest = &call->input.forest;
    const struct sw_jit_trace *last =
        call->is_after_trace ? find_id(forest, call->after, error) : NULL;
    if (last && last + 1 < forest->traces.items + forest->traces.count)
        call->view.position = last[1].position;
    return last || !call->is_after_trace;
}

static bool find_trace(struct call *call, struct sw_error *error)
{
    const struct sw_jit_forest *forest = &call->input.forest;
    struct sw_jit_view *view = &call->view;
    if (!call->values[SW_OPTION_TRACE])
        return true;
    if (call->is_address) {
        struct sw_jit_site site = sw_jit_find_address(forest, call->which, view->position);
        call->trace = site.trace;
        view->marked = site.op;
        sw_fail(error, "no trace in the log has code at 0x%" PRIx64, call->which);
    } else {
        call->trace = find_id(forest, call->which, error);
    }
    if (!call->trace || view->only_op == SW_JIT_EVERY_OP)
        return call->trace;
    view->stage = sw_jit_shown_stage(view, call->trace);
    view->names_stage = true;
    size_t count = call->trace->stages[view->stage].ops.count;
    return view->only_op < count ||
           sw_fail(error, "the stage %s of trace %" PRIu64 " has %zu operations, numbered from 0",
                   sw_jit_stage_name(view->stage), call->trace->id, count);
}

static bool write_traces(const struct sw_jit_view *view, struct sw_output *output,
                         struct sw_error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < view->forest->traces.count && !output->failure; i++) {
        if (!view->picked[i])
            continue;
        sw_output_text(output, count++ ? "\n" : "");
        if (!sw_jit_write_trace(view, &view->forest->traces.items[i], output, error))
            return false;
    }
    sw_output_text(output, count ? "" : "No trace matches.\n");
    return true;
}

static bool write_view(const struct call *call, const struct sw_jit_view *view,
                       struct sw_output *output, struct sw_error *error)
{
    bool is_tree = call->values[SW_OPTION_TREE];
    if (call->values[SW_OPTION_JSON])
        return sw_jit_write_json(view, output, error);
    if (view->shows_ops && !is_tree && !write_traces(view, output, error))
        return false;
    if (call->trace && view->only_op == SW_JIT_EVERY_OP &&
        (is_tree || call->trace->parent || call->trace->first_child))
        sw_jit_write_tree(view, call->trace, !is_tree, output);
    else if (is_tree)
        sw_jit_write_forest(view, output);
    else if (!view->shows_ops)
        sw_jit_write_overview(view, output);
    return true;
}

static int show(const struct call *call)
{
    const struct sw_jit_forest *forest = &call->input.forest;
    if (sw_jit_query_needs_counters(call->query) && !forest->counters.records)
        sw_say("warning: hot() takes every trace to have 0 runs: this log has no counters, which "
               "PyPy writes only at a normal exit");
    SW_AUTO_FREE bool *picked = sw_jit_query_pick(call->query, forest);
    for (size_t i = 0; call->trace && i < forest->traces.count; i++)
        picked[i] = &forest->traces.items[i] == call->trace;
    struct sw_error error;
    if (call->values[SW_OPTION_JIT_OUTPUT] &&
        !sw_jit_output_write(&call->input, &call->choice, picked, &error))
        return sw_say_failure(&error);
    if (sw_output_is_standard(call->values[SW_OPTION_JIT_OUTPUT]))
        return SW_EXIT_SUCCESS;
    struct sw_jit_costs costs = sw_jit_costs(forest, picked);
    struct sw_findings findings =
        call->input.has_profile ? sw_findings_of_jit(&call->input.profile, &call->choice.filter)
                                : sw_findings_of_forest(forest);
    struct sw_jit_view view = call->view;
    view.forest = forest;
    view.picked = picked;
    view.costs = &costs;
    view.findings = &findings;
    struct sw_output output = {.fd = STDOUT_FILENO};
    bool written = write_view(call, &view, &output, &error);
    sw_findings_free(&findings);
    sw_jit_costs_free(&costs);
    return written ? sw_finish_output(&output) : sw_say_failure(&error);
}

static int run(const struct sw_arguments *arguments)
{
    struct call call = {.values = arguments->values};
    struct sw_error error;
    if (!read_call(arguments, &call, &error))
        return sw_say_wrong_call("jit", &error);
    bool embeds = call.values[SW_OPTION_EMBED_SOURCE];
    int status;
    if (sw_jit_input_read(&call.input, &call.choice, embeds || call.values[SW_OPTION_JIT_OUTPUT],
                          &error) &&
        find_position(&call, &error) && find_trace(&call, &error))
        status = embeds ? sw_jit_copy_write(&call.input, arguments) : show(&call);
    else
        status = sw_say_failure(&error);
    sw_jit_input_free(&call.input);
    sw_jit_query_free(call.query);
    return status;
}

const struct sw_command sw_jit_command = {
    .name = "jit",
    .operands = "FILE",
    .purpose = "say what PyPy's JIT made of a program, and what that costs",
    .details =
        "Reads a log from `JITLOG=FILE pypy3 job.py`, or a recording from `record --jitlog`,\n"
        "and ranks source lines by what they cost.\n\n"
        "  stackweave jit job.jitlog --trace 4 --code\n"
        "  stackweave jit job.jitlog -o job.html\n"
        "  stackweave jit job.weave -q 'loops & hot(1000) & !op(\"call\")'\n\n"
        "A query joins these with & and |, with ! and parentheses:\n\n"
        "  loops, bridges    as the log calls them; a function's entry is a bridge\n"
        "  entries, aborted  function entries; traces that the optimiser gave up\n"
        "  op(\"TEXT\")        has an operation with that in its name\n"
        "  func(\"TEXT\")      passes through such a function; file(\"TEXT\") likewise\n"
        "  hot(N), id(N)     ran at least N times; has that id\n",
    .groups = SW_GROUP_JIT | SW_GROUP_SELECT,
    .run = run,
};
