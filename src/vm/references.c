#include "vm/references.h"

#include "base/alloc.h"

enum {
    CONTEXT_SIZE = 256, /* an address may be put together by several instructions */
};

bool sw_reference_next(const struct sw_binary *binary, struct sw_address_range *code,
                       enum sw_reference_kind kind, uint64_t *target)
{
    size_t position = sw_binary_bytes(binary, code->start - CONTEXT_SIZE, 1) ? CONTEXT_SIZE : 0;
    struct sw_machine_code known = sw_binary_code(binary, code->start - position);
    if (code->end <= code->start || code->end - known.address > known.bytes.size)
        return false;
    known.bytes.size = code->end - known.address;
    if (!sw_machine_next_reference(&known, &position, kind, target))
        return false;
    code->start = known.address + position + 1;
    return true;
}
