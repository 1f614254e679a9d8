#include "vm/functions.h"

struct sw_vm_function *sw_vm_functions_add(struct sw_vm_functions *functions, const char *name,
                                           const char *file, int first_line)
{
    uint32_t ids[] = {sw_strings_add(&functions->texts, name),
                      sw_strings_add(&functions->texts, file), (uint32_t)first_line};
    name = sw_strings_get(&functions->texts, ids[0]);
    file = sw_strings_get(&functions->texts, ids[1]);
    uint64_t key = sw_hash_bytes(ids, sizeof ids);
    struct sw_vm_function *function;
    for (; (function = sw_map_get_pointer(&functions->by_hash, key)); key++)
        if (function->name == name && function->file == file && function->first_line == first_line)
            return function;
    function = sw_arena_alloc(&functions->arena, sizeof *function);
    *function = (struct sw_vm_function){name, file, first_line, 0};
    sw_map_put(&functions->by_hash, key, (uintptr_t)function);
    return function;
}

void sw_vm_functions_free(struct sw_vm_functions *functions)
{
    sw_map_free(&functions->by_hash);
    sw_strings_free(&functions->texts);
    sw_arena_free(&functions->arena);
}
