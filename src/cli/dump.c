/* stackweave dump: prints what a program is doing now, or was when it left a core. */
#include "view/dump.h"
#include "capture/dump/dumper.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/view_options.h"

#include <string.h>
#include <unistd.h>

static bool read_options(const struct sw_arguments *arguments, struct sw_dump_options *options,
                         struct sw_filter *filter, struct sw_error *error)
{
    static const enum sw_option conflicts[][2] = {
        {SW_OPTION_PID, SW_OPTION_CORE},
        {SW_OPTION_PID, SW_OPTION_EXECUTABLE},
        {SW_OPTION_PID, SW_OPTION_LIBRARIES},
        {SW_OPTION_CORE, SW_OPTION_CHILDREN},
    };
    const char *const *values = arguments->values;
    if (arguments->operand_count) {
        const char *operand = arguments->operands[0];
        return sw_fail(error, "dump takes no operand; did you mean `%s %s`?",
                       operand[strspn(operand, "0123456789")] ? "--core" : "-p", operand);
    }
    if (!values[SW_OPTION_PID] && !values[SW_OPTION_CORE])
        return sw_fail(error, "say what to dump: `-p PID`, or `--core FILE`");
    for (size_t i = 0; i < SW_COUNT(conflicts); i++)
        if (!sw_options_exclude(arguments, conflicts[i][0], conflicts[i][1], error))
            return false;
    if (!sw_options_filter(arguments, filter, error))
        return false;
    bool nonblocking = values[SW_OPTION_NONBLOCKING] && values[SW_OPTION_PID];
    filter->no_native |= nonblocking && !values[SW_OPTION_NATIVE] && !filter->internals;
    *options = (struct sw_dump_options){
        .core = values[SW_OPTION_CORE],
        .executable = values[SW_OPTION_EXECUTABLE],
        .libraries = values[SW_OPTION_LIBRARIES],
        .children = values[SW_OPTION_CHILDREN] != NULL,
        .nonblocking = nonblocking,
        .native = !filter->no_native,
        .internals = filter->internals,
        .source = !values[SW_OPTION_NO_SOURCE],
        .tasks = values[SW_OPTION_ASYNC] != NULL,
        .detail = arguments->counts[SW_OPTION_LOCALS],
    };
    return options->core || sw_options_pid(values[SW_OPTION_PID], &options->pid, error);
}

static int print(struct sw_dump_view *view, bool as_json)
{
    struct sw_findings findings = sw_findings_of_dump(view->dump);
    struct sw_output output = {.fd = STDOUT_FILENO};
    view->findings = &findings;
    if (as_json)
        sw_dump_write_json(view, &output);
    else
        sw_dump_write(view, sw_style_for(STDOUT_FILENO), &output);
    view->findings = NULL;
    sw_findings_free(&findings);
    return sw_finish_output(&output);
}

static int run(const struct sw_arguments *arguments)
{
    struct sw_dump_options options = {0};
    struct sw_dump dump = {0};
    struct sw_dump_view view = {.dump = &dump};
    struct sw_error error;
    if (!read_options(arguments, &options, &view.filter, &error))
        return sw_say_wrong_call("dump", &error);
    view.variables = options.detail > 0;
    view.tasks = options.tasks;
    bool taken = sw_dump_take(&options, &dump, &error);
    int status = taken ? print(&view, arguments->values[SW_OPTION_JSON]) : SW_EXIT_FAILURE;
    SW_VECTOR_EACH (warning, &dump.warnings)
        sw_say("warning: %s", *warning);
    if (!taken)
        sw_say_failure(&error);
    sw_dump_free(&dump);
    return status;
}

const struct sw_command sw_dump_command = {
    .name = "dump",
    .operands = "(-p PID | --core FILE)",
    .purpose = "print what each thread is doing now, or was in a core file",
    .details = "Prints each thread's state and stack, innermost frame first, all from one moment.\n"
               "A deadlock is named at the head.\n",
    .groups = SW_GROUP_DUMP,
    .run = run,
};
