/* stackweave symbols: lists the functions of a file, or of all that a process has loaded. */
#include "base/text.h"
#include "capture/loaded_functions.h"
#include "cli/commands.h"
#include "cli/messages.h"

#include <inttypes.h>
#include <unistd.h>

static bool check_call(const struct sw_arguments *arguments, pid_t *pid, struct sw_error *error)
{
    const char *pid_text = arguments->values[SW_OPTION_SYMBOLS_PID];
    if (arguments->operand_count != !pid_text)
        return sw_fail(error, "symbols needs either one file or `-p PID`");
    return sw_options_exclude(arguments, SW_OPTION_SYMBOLS_PID, SW_OPTION_ARCHITECTURE, error) &&
           (!pid_text || sw_options_pid(pid_text, pid, error));
}

static int print(const struct sw_functions *functions)
{
    struct sw_output output = {.fd = STDOUT_FILENO};
    for (size_t i = 0; i < functions->items.count && !output.failure; i++) {
        const struct sw_function *function = &functions->items.items[i];
        SW_AUTO_FREE char *name = sw_text_printable(function->name);
        sw_output_format(&output, "%016" PRIx64 " %08" PRIx64 " ", function->address,
                         function->size);
        sw_output_text(&output, name);
        sw_output_text(&output, "\n");
    }
    return sw_finish_output(&output);
}

static int run(const struct sw_arguments *arguments)
{
    pid_t pid = 0;
    struct sw_error error;
    if (!check_call(arguments, &pid, &error))
        return sw_say_wrong_call("symbols", &error);
    struct sw_functions functions = {0};
    bool listed = pid ? sw_functions_of_process(&functions, pid, &error)
                      : sw_functions_of_file(&functions, arguments->operands[0],
                                             arguments->values[SW_OPTION_ARCHITECTURE], &error);
    sw_functions_finish(&functions);
    if (arguments->values[SW_OPTION_DEMANGLE])
        sw_functions_demangle(&functions);
    int status = listed ? print(&functions) : sw_say_failure(&error);
    for (size_t i = 0; listed && i < functions.remarks.count; i++)
        sw_say("warning: %s", functions.remarks.items[i]);
    sw_functions_free(&functions);
    return status;
}

const struct sw_command sw_symbols_command = {
    .name = "symbols",
    .operands = "(-p PID | FILE)",
    .purpose = "list the functions of a process, or of an ELF or Mach-O file",
    .details =
        "Prints `ADDRESS SIZE NAME` for each function, in hexadecimal, sorted, each address\n"
        "once. With -p, it lists every loaded object at its place in the process.\n",
    .groups = SW_GROUP_SYMBOLS,
    .run = run,
};
