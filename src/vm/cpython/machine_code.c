#include "vm/cpython/machine_code.h"

#include "base/alloc.h"
#include "walk/cpython_frames.h"

/* The bytes before a 32-bit operand, as a little-endian number. */
static const struct pattern {
    enum sw_reference_kind kind;
    uint32_t size, mask, value;
    bool absolute;
    uint32_t trailing; /* bytes of the instruction after the operand */
} patterns[] = {
    {SW_REFERENCE_LOAD, 3, 0xc7fffb, 0x058b48, false, 0},    /* mov x(%rip), %reg */
    {SW_REFERENCE_STORE, 2, 0xffff, 0x05c7, false, 4},       /* movl $n, x(%rip) */
    {SW_REFERENCE_ADDRESS, 3, 0xc7fffb, 0x058d48, false, 0}, /* lea x(%rip), %reg */
    {SW_REFERENCE_ADDRESS, 1, 0xf8, 0xb8, true, 0},          /* mov $x, %reg */
    {SW_REFERENCE_CALL, 1, 0xfe, 0xe8, false, 0},            /* call x, jmp x */
    {SW_REFERENCE_JUMP, 1, 0xff, 0xe9, false, 0},            /* jmp x */
    {SW_REFERENCE_JUMP, 2, 0xf0ff, 0x800f, false, 0},        /* jcc x */
};

bool sw_next_reference(const struct sw_binary *binary, struct sw_address_range *code,
                       enum sw_reference_kind kind, uint64_t *target)
{
    size_t size = code->end > code->start ? code->end - code->start : 0;
    const uint8_t *bytes = sw_binary_bytes(binary, code->start, size);
    for (size_t at = 0; bytes && at + 4 < size; at++) {
        uint32_t word = (uint32_t)sw_load_int(bytes, at);
        for (const struct pattern *row = patterns; row < patterns + SW_COUNT(patterns); row++) {
            size_t end = at + row->size + 4 + row->trailing;
            if (row->kind != kind || (word & row->mask) != row->value || end > size)
                continue;
            int64_t operand = sw_load_int(bytes, at + row->size);
            *target = (row->absolute ? 0 : code->start + end) + (uint64_t)operand;
            code->start += at + 1;
            return true;
        }
    }
    return false;
}
