#include "vm/custom/code_names.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

/* Addresses are cut into cells of several sizes. A range is listed in the one or two cells that it
 * touches, of the smallest size that is no less than its own. */
enum {
    FINEST_SHIFT = 9,
    SHIFT_STEP = 5,
    COARSEST_SHIFT = 29,
    SEARCH_LIMIT = 4096, /* of a cell's ranges; older ones have long been written over */
    COUNT_LIMIT = 4 << 20,
    TEXT_LIMIT = 512 << 20,
};

_Static_assert(SW_CODE_RANGE_LIMIT == 1 << COARSEST_SHIFT, "every range has its cells");

struct link {
    struct sw_named_code *code;
    const struct link *older;
};

static uint64_t cell_of(uint64_t address, unsigned shift)
{
    return address >> shift << 8 | shift;
}

static void enlist(struct sw_code_names *names, uint64_t cell, struct sw_named_code *code)
{
    struct link *link = sw_arena_alloc(&names->arena, sizeof *link);
    *link = (struct link){code, sw_map_get_pointer(&names->cells, cell)};
    sw_map_put(&names->cells, cell, (uintptr_t)link);
}

static char *keep(struct sw_code_names *names, const char *text)
{
    names->text_size += strlen(text);
    return sw_arena_copy_text(&names->arena, text, strlen(text));
}

void sw_code_names_add(struct sw_code_names *names, uint64_t start, uint64_t size, const char *name,
                       const char *file, int line)
{
    if (!size || size > SW_CODE_RANGE_LIMIT || names->count == COUNT_LIMIT ||
        names->text_size > TEXT_LIMIT)
        return;
    struct sw_named_code *code = sw_arena_alloc(&names->arena, sizeof *code);
    *code = (struct sw_named_code){
        {keep(names, name), file ? keep(names, file) : "", .first_line = SW_MAX(line, 0)},
        start,
        size,
        ++names->count,
        .is_raw = !file,
    };
    unsigned shift = FINEST_SHIFT;
    while (size > UINT64_C(1) << shift)
        shift += SHIFT_STEP;
    enlist(names, cell_of(start, shift), code);
    if (cell_of(start + size - 1, shift) != cell_of(start, shift))
        enlist(names, cell_of(start + size - 1, shift), code);
}

/* Cuts ":NUMBER" off the end, and returns that or 0. */
static int take_last_number(char *text)
{
    char *colon = strrchr(text, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    if (!digits || digits > 9 || colon[1 + digits])
        return 0;
    *colon = '\0';
    return (int)strtol(colon + 1, NULL, 10);
}

/* V8 writes `JS:*name file:line:column`. The mark tells the tier, and all tiers are one function.
 */
static void parse_v8(struct sw_vm_function *function, char *text)
{
    text += strspn(text, "~^+*'");
    function->name = text;
    char *place = strstr(text, " /");
    place = place ? place : strrchr(text, ' ');
    int column = place ? take_last_number(place) : 0;
    if (!column)
        return;
    int line = take_last_number(place);
    *place = '\0';
    *function = (struct sw_vm_function){*text ? text : "(anonymous)", place + 1,
                                        .first_line = line ? line : column};
}

static void parse(struct sw_named_code *code)
{
    static const char *const v8_tags[] = {"JS:", "LazyCompile:", "Function:", "Script:", "Eval:"};
    char *text = (char *)code->function.name;
    code->is_raw = false;
    code->is_trampoline = strncmp(text, "py::", 4) == 0;
    for (size_t i = 0; i < SW_COUNT(v8_tags); i++)
        if (strncmp(text, v8_tags[i], strlen(v8_tags[i])) == 0)
            parse_v8(&code->function, text + strlen(v8_tags[i]));
}

struct sw_named_code *sw_code_names_find(struct sw_code_names *names, uint64_t address)
{
    struct sw_named_code *latest = NULL;
    for (unsigned shift = FINEST_SHIFT; shift <= COARSEST_SHIFT; shift += SHIFT_STEP) {
        const struct link *link = sw_map_get_pointer(&names->cells, cell_of(address, shift));
        for (size_t left = SEARCH_LIMIT; link && address - link->code->start >= link->code->size;)
            link = --left ? link->older : NULL;
        if (link && (!latest || link->code->serial > latest->serial))
            latest = link->code;
    }
    if (latest && latest->is_raw)
        parse(latest);
    return latest;
}

void sw_code_names_free(struct sw_code_names *names)
{
    sw_map_free(&names->cells);
    sw_arena_free(&names->arena);
}
