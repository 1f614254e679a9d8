#include "vm/cpython/types.h"

#include <string.h>

enum {
    MEMBER_LIMIT = 1024,
    MEMBER_OBJECT = 6,
    MEMBER_OBJECT_OR_ABSENT = 16,
};

/* PyMemberDef, which is part of the stable ABI. */
struct definition {
    sw_word name;
    int32_t type;
    sw_word offset;
    int32_t flags;
    sw_word documentation;
};

static struct sw_cpython_name name_of(struct sw_cpython_heap *heap, uint64_t type)
{
    struct sw_cpython_name name;
    sw_cpython_c_text(heap, sw_cpython_word(heap, type, heap->runtime->layout.type.name), name.text,
                      sizeof name.text);
    return name;
}

struct sw_cpython_name sw_cpython_type_name(struct sw_cpython_heap *heap, uint64_t object)
{
    return name_of(heap, sw_cpython_type_of(heap, object));
}

bool sw_cpython_is_a(struct sw_cpython_heap *heap, uint64_t object, const char *name)
{
    uint64_t type = sw_cpython_type_of(heap, object);
    for (size_t i = 0; type && i < SW_CPYTHON_BASE_LIMIT; i++) {
        if (!strcmp(name_of(heap, type).text, name))
            return true;
        type = sw_cpython_word(heap, type, heap->runtime->layout.type.base);
    }
    return false;
}

void sw_cpython_own_members(struct sw_cpython_heap *heap, uint64_t type,
                            sw_cpython_members *members)
{
    uint64_t table = sw_cpython_word(heap, type, heap->runtime->layout.type.members);
    for (size_t i = 0; table && i < MEMBER_LIMIT; i++) {
        struct definition row;
        if (!sw_read(&heap->memory->reader, table + i * sizeof row, &row, sizeof row) || !row.name)
            return;
        if (row.type == MEMBER_OBJECT || row.type == MEMBER_OBJECT_OR_ABSENT)
            SW_VECTOR_PUSH(members, (struct sw_cpython_member){
                                        row.name, row.offset, row.type == MEMBER_OBJECT_OR_ABSENT});
    }
}

uint64_t sw_cpython_member(struct sw_cpython_heap *heap, uint64_t instance, const char *name)
{
    sw_cpython_members members = {0};
    uint64_t type = sw_cpython_type_of(heap, instance);
    for (size_t i = 0; type && i < SW_CPYTHON_BASE_LIMIT && members.count < MEMBER_LIMIT; i++) {
        sw_cpython_own_members(heap, type, &members);
        type = sw_cpython_word(heap, type, heap->runtime->layout.type.base);
    }
    uint64_t value = 0;
    SW_VECTOR_EACH (member, &members) {
        char text[SW_CPYTHON_NAME_SIZE];
        if (sw_cpython_c_text(heap, member->name, text, sizeof text) && !strcmp(text, name)) {
            value = sw_cpython_word(heap, instance, (int64_t)member->offset);
            break;
        }
    }
    SW_VECTOR_FREE(&members);
    return value;
}
