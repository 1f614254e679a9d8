#include "vm/cpython/integers.h"

enum {
    WHOLE_BITS = 128,
    TAG_BITS = 3,
    TAG_SIGN_MASK = 3,
    TAG_NEGATIVE = 2,
};

bool sw_cpython_digits_find(struct sw_cpython_heap *heap, uint64_t object,
                            struct sw_cpython_digits *digits)
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    if (!(sw_cpython_flags_of(heap, object) & SW_TYPE_INT))
        return false;
    uint64_t size = sw_cpython_word(heap, sw_cpython_type_of(heap, object), layout->type.item_size);
    *digits = (struct sw_cpython_digits){.address = object + layout->object.digits,
                                         .size = size == 2 ? 2 : 4,
                                         .bits = size == 2 ? 15 : 30};
    if (layout->object.digit_tag) {
        uint64_t tag = sw_cpython_word(heap, object, layout->object.digit_tag);
        digits->count = tag >> TAG_BITS;
        digits->is_negative = (tag & TAG_SIGN_MASK) == TAG_NEGATIVE;
    } else {
        uint64_t length = sw_cpython_word(heap, object, layout->object.length);
        digits->is_negative = sw_word_signed(length) < 0;
        digits->count = digits->is_negative ? (sw_word)-length : length;
    }
    return digits->count <= INT32_MAX;
}

bool sw_cpython_whole(struct sw_cpython_heap *heap, uint64_t object, struct sw_cpython_whole *whole)
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    if (layout->major == 2 && sw_cpython_flags_of(heap, object) & SW_TYPE_SHORT_INT) {
        int64_t value = sw_word_signed(sw_cpython_word(heap, object, layout->object.size));
        *whole =
            (struct sw_cpython_whole){0, value < 0 ? -(uint64_t)value : (uint64_t)value, value < 0};
        return true;
    }
    struct sw_cpython_digits digits;
    if (!sw_cpython_digits_find(heap, object, &digits) ||
        digits.count * digits.bits >= WHOLE_BITS + digits.bits)
        return false;
    *whole = (struct sw_cpython_whole){0, 0, digits.is_negative};
    for (uint64_t i = digits.count; i--;) {
        uint32_t digit = 0;
        if (whole->high >> (64 - digits.bits) ||
            !sw_read(&heap->memory->reader, digits.address + i * digits.size, &digit, digits.size))
            return false;
        whole->high = whole->high << digits.bits | whole->low >> (64 - digits.bits);
        whole->low = whole->low << digits.bits | digit;
    }
    return true;
}

bool sw_cpython_int(struct sw_cpython_heap *heap, uint64_t object, int64_t *value)
{
    struct sw_cpython_whole whole;
    if (!sw_cpython_whole(heap, object, &whole) || whole.high ||
        whole.low > (uint64_t)INT64_MAX + whole.is_negative)
        return false;
    *value = (int64_t)(whole.is_negative ? -whole.low : whole.low);
    return true;
}
