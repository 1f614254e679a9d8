#include "binary/call_site.h"

#include "binary/binary_private.h"
#include "binary/plt.h"

enum {
    JUMP_SEARCH_LIMIT = 128 << 10, /* bytes of one function */
    VERDICT_COUNT_LIMIT = 1 << 14,
};

static enum sw_call_kind call_before(const struct sw_binary *binary, uint64_t address,
                                     uint64_t *target)
{
    for (size_t size = SW_CALL_SIZE_LIMIT; size; size--) {
        const uint8_t *code = sw_binary_bytes(binary, address - size, size);
        if (code)
            return sw_machine_last_call((struct sw_bytes){code, size}, address, target);
    }
    return SW_CALL_NONE;
}

bool sw_unwind_is_return_address(struct sw_unwinder *unwinder, uint64_t address)
{
    const struct sw_module *module = unwinder->find_module(unwinder->context, address - 1);
    uint64_t target;
    return module && call_before(module->binary, address - module->bias, &target) != SW_CALL_NONE;
}

/* Whether a call to `target` runs `callee`: at once, by a tail call, or as its cold part. */
static bool leads_to(struct sw_binary *binary, uint64_t target, struct sw_address_range callee)
{
    if (sw_range_holds(callee, target))
        return true;
    uint64_t key = sw_hash_word(target) ^ callee.start;
    uint64_t cached = sw_map_get(&binary->call_verdicts, key);
    if (!cached) {
        const struct sw_unwind_entry *entry = sw_unwind_table_at(&binary->table, target);
        struct sw_bytes code = sw_elf_bytes_from(&binary->file, target);
        code.size = SW_MIN(code.size, SW_MIN(entry->function.end - target, JUMP_SEARCH_LIMIT));
        cached = sw_machine_jumps_into(code, target, callee) ? SW_CALL_PROVED : SW_CALL_UNLIKELY;
        if (binary->call_verdicts.count >= VERDICT_COUNT_LIMIT)
            sw_map_free(&binary->call_verdicts);
        sw_map_put(&binary->call_verdicts, key, cached);
    }
    return cached == SW_CALL_PROVED;
}

static bool call_leads_to(struct sw_binary *caller, uint64_t target, struct sw_binary *binary,
                          struct sw_address_range callee)
{
    if (caller == binary && sw_range_holds(callee, target))
        return true;
    const char *import = sw_plt_target(&caller->file, &caller->dynamic, target);
    if (!import)
        return caller == binary && leads_to(binary, target, callee);
    struct sw_address_range export;
    return sw_binary_export(binary, import, &export) && leads_to(binary, export.start, callee);
}

enum sw_call_verdict sw_call_site_judge(struct sw_unwinder *unwinder, uint64_t return_address,
                                        const struct sw_module *callee_module,
                                        const struct sw_unwind_entry *callee)
{
    const struct sw_module *module = unwinder->find_module(unwinder->context, return_address - 1);
    if (!module)
        return SW_CALL_REFUTED;
    struct sw_binary *binary = module->binary;
    uint64_t address = return_address - module->bias, target;
    enum sw_call_kind kind = call_before(binary, address, &target);
    if (kind == SW_CALL_INDIRECT)
        return SW_CALL_POSSIBLE;
    if (kind == SW_CALL_DIRECT)
        return call_leads_to(binary, target, callee_module->binary, callee->function)
                   ? SW_CALL_PROVED
                   : SW_CALL_UNLIKELY;
    return sw_unwind_table_at(&binary->table, address - 1)->row.is_signal_frame ? SW_CALL_POSSIBLE
                                                                                : SW_CALL_REFUTED;
}

const struct sw_module *sw_call_site_callee(struct sw_unwinder *unwinder, uint64_t return_address,
                                            const struct sw_module *library, uint64_t *callee)
{
    const struct sw_module *module = unwinder->find_module(unwinder->context, return_address - 1);
    if (!module ||
        call_before(module->binary, return_address - module->bias, callee) != SW_CALL_DIRECT)
        return NULL;
    const char *import = sw_plt_target(&module->binary->file, &module->binary->dynamic, *callee);
    if (!import)
        return module;
    struct sw_address_range export;
    if (!sw_binary_export(module->binary, import, &export)) {
        module = library;
        if (!sw_binary_export(module->binary, import, &export))
            return NULL;
    }
    *callee = export.start;
    return module;
}
