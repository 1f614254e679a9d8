#include "vm/pypy/codes.h"

#include "vm/pypy/objects.h"

#include <string.h>

enum {
    CODE_LIMIT = 1 << 16,
    FUNCTION_LIMIT = 1 << 20,
    NAME_LIMIT = 4096,
    TABLE_LIMIT = 1 << 20,
    TRIES = 3,
    JUMP_ABSOLUTE = 113,
    POP_JUMP_IF_TRUE = 115, /* and the one between them jumps too */
    JUMP_BACKWARD = 140,    /* not in 2.7 */
    EXTENDED_ARG = 144,
    OLD_EXTENDED_ARG = 145,
    OLD_FIRST_LONG = 90, /* in 2.7, instructions take 1 byte below it, and 3 from it on */
};

const struct sw_pypy_code *sw_pypy_unknown_code(struct sw_pypy_codes *codes)
{
    if (!codes->unknown.function)
        codes->unknown.function = sw_vm_functions_add(&codes->functions, "[unknown code]", "", 0);
    return &codes->unknown;
}

static char *read_text(const struct sw_pypy_codes *codes, uint64_t field, size_t limit,
                       size_t *size)
{
    struct sw_reader *reader = &codes->list.memory->reader;
    return sw_pypy_read_string(codes->list.build, reader, sw_pypy_word(reader, field), limit, size);
}

static bool jumps_back(struct sw_bytes bytecode, bool is_python_2)
{
    struct sw_cursor cursor = {.bytes = bytecode};
    uint64_t argument = 0;
    while (sw_cursor_left(&cursor)) {
        size_t at = cursor.position;
        uint64_t opcode = sw_cursor_number(&cursor, 1);
        size_t size = !is_python_2 ? 1 : opcode < OLD_FIRST_LONG ? 0 : 2;
        argument = argument << 8 * size | sw_cursor_number(&cursor, size);
        if ((opcode == JUMP_BACKWARD && !is_python_2) ||
            (opcode >= JUMP_ABSOLUTE && opcode <= POP_JUMP_IF_TRUE && argument <= at))
            return !cursor.failed;
        if (opcode != (is_python_2 ? OLD_EXTENDED_ARG : EXTENDED_ARG))
            argument = 0;
    }
    return false;
}

static bool is_threading(const char *name, const char *file)
{
    return strstr(name, "_bootstrap") && strcmp(basename(file), "threading.py") == 0;
}

static struct sw_pypy_code *read_code(struct sw_pypy_codes *codes, uint64_t id, uint64_t address)
{
    const struct sw_pypy_build *build = codes->list.build;
    struct sw_reader *reader = &codes->list.memory->reader;
    size_t size = 0;
    size_t table_size = 0;
    SW_AUTO_FREE char *name = read_text(codes, address + build->code.name, NAME_LIMIT, NULL);
    SW_AUTO_FREE char *file = read_text(codes, address + build->code.file, NAME_LIMIT, NULL);
    SW_AUTO_FREE char *bytecode =
        read_text(codes, address + build->code.bytecode, TABLE_LIMIT, &size);
    SW_AUTO_FREE char *table =
        build->code.line_table
            ? read_text(codes, address + build->code.line_table, TABLE_LIMIT, &table_size)
            : NULL;
    int first_line = (int)sw_pypy_word(reader, address + build->code.first_line);
    bool is_hidden = (uint8_t)sw_pypy_word(reader, address + build->code.is_hidden);
    /* A collection may have moved it meanwhile, and its strings with it. */
    if (!name || !file || !bytecode || (build->code.line_table && !table) ||
        !sw_pypy_is_code(&codes->list, address, id))
        return NULL;
    struct sw_pypy_code *code = SW_NEW(struct sw_pypy_code);
    code->function =
        is_hidden ? NULL : sw_vm_functions_add(&codes->functions, name, file, first_line);
    code->has_loop =
        jumps_back((struct sw_bytes){(const uint8_t *)bytecode, size}, build->is_python_2);
    if (table)
        sw_lines_decode(&code->lines,
                        build->is_python_2 ? SW_LINES_UNSIGNED_STEPS : SW_LINES_SIGNED_STEPS,
                        (struct sw_bytes){(const uint8_t *)table, table_size}, first_line);
    if (is_threading(name, file))
        codes->threading_id = id;
    return code;
}

static void forget_codes(struct sw_pypy_codes *codes)
{
    SW_MAP_EACH (entry, &codes->by_id) {
        struct sw_pypy_code *code = (struct sw_pypy_code *)(uintptr_t)entry->value;
        sw_lines_free(&code->lines);
        free(code);
    }
    sw_map_free(&codes->by_id);
}

const struct sw_pypy_code *sw_pypy_code(struct sw_pypy_codes *codes, uint64_t id, uint64_t address,
                                        uint64_t now_ns)
{
    struct sw_pypy_code *code = sw_map_get_pointer(&codes->by_id, id);
    if (code)
        return code;
    bool has_room = codes->functions.by_hash.count < FUNCTION_LIMIT;
    for (int tries = 0; has_room && !code && tries < TRIES; tries++) {
        if (!sw_pypy_is_code(&codes->list, address, id))
            address = sw_pypy_code_list_find(&codes->list, id, now_ns);
        if (!address)
            break;
        code = read_code(codes, id, address);
    }
    if (!code)
        return sw_pypy_unknown_code(codes);
    if (codes->by_id.count >= CODE_LIMIT)
        forget_codes(codes);
    sw_map_put(&codes->by_id, id, (uintptr_t)code);
    return code;
}

void sw_pypy_codes_free(struct sw_pypy_codes *codes)
{
    forget_codes(codes);
    sw_pypy_code_list_free(&codes->list);
    sw_vm_functions_free(&codes->functions);
}
