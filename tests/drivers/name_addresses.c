/* Names the hexadecimal addresses on standard input: name_addresses FILE [PATH ROOT].
 *
 * Each gets a line of tab-separated fields: the symbol, the start of its unwind entry, then for
 * each frame FUNCTION|FILE|LINE|FIRST_LINE|IS_WRAPPER. */
#include "base/alloc.h"
#include "binary/names.h"
#include "binary/unwinder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const struct sw_module *only_module(void *context, uint64_t address)
{
    const struct sw_module *module = context;
    return module->binary && sw_binary_bytes(module->binary, address, 1) ? module : NULL;
}

/* The stack is full of nearby addresses, which gives recovery something to work on. */
static uint64_t function_start(struct sw_module *module, uint64_t address)
{
    uint64_t words[16];
    for (size_t i = 0; i < SW_COUNT(words); i++)
        words[i] = address + i;
    struct sw_stack_copy copy = {1 << 20, (const uint8_t *)words, sizeof words};
    struct sw_native_frame frames[4];
    struct sw_unwinder unwinder = {only_module, module, &copy,
                                   1,           frames, .capacity = SW_COUNT(frames)};
    struct sw_registers registers = {
        .value = {[SW_REGISTER_SP] = copy.address, [SW_REGISTER_PC] = address},
        .known = SW_SP_AND_PC,
    };
    sw_unwind(&unwinder, &registers, false);
    return frames[0].function_start;
}

int main(int count, char **arguments)
{
    if (count != 2 && count != 4)
        return 2;
    int fd = open(arguments[1], O_RDONLY);
    SW_AUTO_FD int root_fd = count == 4 ? open(arguments[3], O_PATH) : -1;
    struct sw_module module = {.binary = sw_binary_open(fd, NULL)};
    struct sw_names *names = sw_names_open(fd, arguments[count == 4 ? 2 : 1], root_fd);
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        uint64_t address = strtoull(line, NULL, 16);
        const char *symbol = sw_names_symbol(names, address);
        printf("%s\t%" PRIx64, symbol ? symbol : "", function_start(&module, address));
        struct sw_name found[SW_INLINE_DEPTH_LIMIT];
        size_t depth = sw_names_at(names, address, found);
        for (const struct sw_name *name = found; name < found + depth; name++)
            printf("\t%s|%s|%d|%d|%d", name->function, name->file ? name->file : "", name->line,
                   name->first_line, name->is_wrapper);
        putchar('\n');
        fflush(stdout);
    }
    sw_names_trim(names);
    sw_names_close(names);
    sw_binary_close(module.binary);
    return 0;
}
