#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/signals.h"
#include "stackweave.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const struct sw_command *const commands[] = {
    &sw_record_command, &sw_top_command,     &sw_dump_command,
    &sw_report_command, &sw_convert_command, &sw_diff_command,
    &sw_jit_command,    &sw_symbols_command, &sw_agent_command,
};

static int print_help(int fd)
{
    struct sw_output output = {.fd = fd};
    sw_output_text(&output, "A sampling profiler that shows Python and C frames in one stack.\n\n"
                            "Usage: stackweave COMMAND [OPTIONS]\n\nCommands:\n");
    for (size_t i = 0; i < SW_COUNT(commands); i++)
        sw_output_format(&output, "  %-10s%s\n", commands[i]->name, commands[i]->purpose);
    sw_output_text(&output, "\nOptions:\n"
                            "  -h, --help     print this help, or after a command, its own\n"
                            "  -V, --version  print the version\n\n"
                            "To start: stackweave record -- python job.py\n");
    return sw_finish_output(&output);
}

static int print_command_help(const struct sw_command *command)
{
    struct sw_output output = {.fd = STDOUT_FILENO};
    sw_output_format(&output, "Usage: stackweave %s [OPTIONS] %s\n\n%s", command->name,
                     command->operands, command->details);
    sw_options_help(command->groups, &output);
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
        return print_command_help(command);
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
        print_help(STDERR_FILENO);
        return SW_EXIT_WRONG_CALL;
    }
    if (is_either(words[1], "-V", "--version"))
        return print_version();
    bool help = is_either(words[1], "-h", "--help") || strcmp(words[1], "help") == 0;
    if (help && count == 2)
        return print_help(STDOUT_FILENO);
    const char *name = words[help ? 2 : 1];
    for (size_t i = 0; i < SW_COUNT(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return help ? print_command_help(commands[i]) : run(commands[i], words + 2);
    struct sw_error error;
    sw_fail(&error, "unknown command '%s'", name);
    return sw_say_wrong_call("", &error);
}
