#include "vm/pypy/codes.h"

#include <string.h>

enum {
    CODE_LIMIT = 1 << 16,
    FUNCTION_LIMIT = 1 << 20,
    NAME_LIMIT = 4096,
    TABLE_LIMIT = 1 << 20,
    JUMP_ABSOLUTE = 113,
    POP_JUMP_IF_TRUE = 115, /* and the one between them jumps too */
    JUMP_BACKWARD = 140,
    EXTENDED_ARG = 144,
};

static struct sw_vm_function *intern(struct sw_pypy_codes *codes, const char *name,
                                     const char *file, int first_line)
{
    uint64_t key = sw_hash_word(sw_hash_bytes(name, strlen(name)) + (uint64_t)first_line) ^
                   sw_hash_bytes(file, strlen(file));
    struct sw_vm_function *function;
    for (; (function = sw_map_get_pointer(&codes->functions, key)); key++)
        if (function->first_line == first_line && strcmp(function->name, name) == 0 &&
            strcmp(function->file, file) == 0)
            return function;
    function = sw_arena_alloc(&codes->arena, sizeof *function);
    *function = (struct sw_vm_function){sw_arena_copy_text(&codes->arena, name, strlen(name)),
                                        sw_arena_copy_text(&codes->arena, file, strlen(file)),
                                        first_line, 0};
    sw_map_put(&codes->functions, key, (uintptr_t)function);
    return function;
}

const struct sw_pypy_code *sw_pypy_unknown_code(struct sw_pypy_codes *codes)
{
    if (!codes->unknown.function)
        codes->unknown.function = intern(codes, "[unknown code]", "", 0);
    return &codes->unknown;
}

static char *read_text(const struct sw_pypy_codes *codes, uint64_t field, size_t limit,
                       size_t *size)
{
    struct sw_reader *reader = &codes->list.memory->reader;
    return sw_pypy_read_string(codes->list.build, reader, sw_pypy_word(reader, field), limit, size);
}

static bool jumps_back(const uint8_t *bytecode, size_t size)
{
    uint32_t argument = 0;
    for (size_t at = 0; at + 1 < size; at += 2) {
        uint8_t opcode = bytecode[at];
        argument = argument << 8 | bytecode[at + 1];
        if (opcode == JUMP_BACKWARD ||
            (opcode >= JUMP_ABSOLUTE && opcode <= POP_JUMP_IF_TRUE && argument <= at))
            return true;
        argument = opcode == EXTENDED_ARG ? argument : 0;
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
    code->function = is_hidden ? NULL : intern(codes, name, file, first_line);
    code->has_loop = jumps_back((const uint8_t *)bytecode, size);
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
    for (int tries = 0; tries < 3 && !code && codes->functions.count < FUNCTION_LIMIT; tries++) {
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
    sw_map_free(&codes->functions);
    sw_arena_free(&codes->arena);
}
