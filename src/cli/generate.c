/* stackweave generate: prints the man page, or a shell's completions. */
#include "cli/help.h"
#include "cli/messages.h"

#include <string.h>
#include <unistd.h>

static const struct {
    const char *name;
    void (*write)(struct sw_output *output);
} kinds[] = {
    {"man", sw_man_page_write},
    {"bash", sw_completions_for_bash},
    {"zsh", sw_completions_for_zsh},
    {"fish", sw_completions_for_fish},
};

static int run(const struct sw_arguments *arguments)
{
    for (size_t i = 0; arguments->operand_count == 1 && i < SW_COUNT(kinds); i++) {
        if (strcmp(arguments->operands[0], kinds[i].name) != 0)
            continue;
        struct sw_output output = {.fd = STDOUT_FILENO};
        kinds[i].write(&output);
        return sw_finish_output(&output);
    }
    struct sw_error error;
    sw_fail(&error, "generate needs one of man, bash, zsh and fish");
    return sw_say_wrong_call("generate", &error);
}

const struct sw_command sw_generate_command = {
    .name = "generate",
    .operands = "(man | bash | zsh | fish)",
    .words = "man bash zsh fish",
    .purpose = "print the man page, or a shell's completions",
    .details =
        "Prints the man page or a script for completion. `make install` installs all four.\n",
    .groups = SW_GROUP_GENERATE,
    .run = run,
};
