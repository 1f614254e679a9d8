#include "cli/commands.h"
#include "cli/help.h"
#include "cli/messages.h"
#include "cli/signals.h"
#include "stackweave.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

const struct sw_command *const sw_commands[] = {
    &sw_record_command,
    &sw_top_command,
    &sw_dump_command,
    &sw_report_command,
    &sw_convert_command,
    &sw_diff_command,
    &sw_jit_command,
    &sw_symbols_command,
    &sw_agent_command,
    &sw_generate_command,
    NULL,
};

/* With no command, the program's own. */
static int print_help(const struct sw_command *command, int fd)
{
    struct sw_output output = {.fd = fd};
    if (command)
        sw_help_for_command(command, &output);
    else
        sw_help_for_program(&output);
    return sw_finish_output(&output);
}

static int print_version(void)
{
    struct sw_output output = {.fd = STDOUT_FILENO};
    sw_output_format(&output, "stackweave %s\n", stackweave_version());
    return sw_finish_output(&output);
}

static int run(const struct sw_command *command, char **words)
{
    struct sw_arguments arguments;
    struct sw_error error;
    if (!sw_options_parse(words, command->groups, &arguments, &error))
        return sw_say_wrong_call(command->name, &error);
    if (arguments.values[SW_OPTION_HELP])
        return print_help(command, STDOUT_FILENO);
    return command->run(&arguments);
}

/* If a standard stream is closed, a file of ours would take its number and get our messages. The
 * stand-ins cannot be written, and a launched command does not inherit them. */
static void reserve_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/", O_RDONLY | O_CLOEXEC);
}

static bool is_either(const char *word, const char *first, const char *second)
{
    return strcmp(word, first) == 0 || strcmp(word, second) == 0;
}

int main(int count, char **words)
{
    reserve_standard_streams();
    sw_signals_survive_failed_writes();
    if (count < 2) {
        print_help(NULL, STDERR_FILENO);
        return SW_EXIT_WRONG_CALL;
    }
    if (is_either(words[1], "-V", "--version"))
        return print_version();
    bool help = is_either(words[1], "-h", "--help") || strcmp(words[1], "help") == 0;
    if (help && count == 2)
        return print_help(NULL, STDOUT_FILENO);
    const char *name = words[help ? 2 : 1];
    for (const struct sw_command *const *command = sw_commands; *command; command++)
        if (strcmp(name, (*command)->name) == 0)
            return help ? print_help(*command, STDOUT_FILENO) : run(*command, words + 2);
    struct sw_error error;
    sw_fail(&error, "unknown command '%s'", name);
    return sw_say_wrong_call("", &error);
}
