/* What kind of thing an object in a target is. Zero is "absent or unreadable", as in objects.h. */
#pragma once

#include "base/vector.h"
#include "vm/cpython/strings.h"

enum {
    SW_CPYTHON_NAME_SIZE = 256,
    SW_CPYTHON_BASE_LIMIT = 64, /* classes in a chain of bases */
};

/* Bits of tp_flags. */
#define SW_TYPE_INLINE_VALUES (UINT64_C(1) << 2) /* from 3.13 on */
#define SW_TYPE_MANAGED_DICT (UINT64_C(1) << 4)  /* from 3.11 on */
#define SW_TYPE_HEAP (UINT64_C(1) << 9)
#define SW_TYPE_SHORT_INT (UINT64_C(1) << 23) /* in 2.7 */
#define SW_TYPE_INT (UINT64_C(1) << 24)
#define SW_TYPE_LIST (UINT64_C(1) << 25)
#define SW_TYPE_TUPLE (UINT64_C(1) << 26)
#define SW_TYPE_BYTES (UINT64_C(1) << 27)
#define SW_TYPE_TEXT (UINT64_C(1) << 28)
#define SW_TYPE_DICT (UINT64_C(1) << 29)
#define SW_TYPE_TYPE (UINT64_C(1) << 31)

static inline uint64_t sw_cpython_type_of(struct sw_cpython_heap *heap, uint64_t object)
{
    return sw_cpython_word(heap, object, heap->runtime->layout.object.type);
}

/* Of the object's type. */
static inline uint64_t sw_cpython_flags_of(struct sw_cpython_heap *heap, uint64_t object)
{
    return sw_cpython_word(heap, sw_cpython_type_of(heap, object),
                           heap->runtime->layout.type.flags);
}

struct sw_cpython_name {
    char text[SW_CPYTHON_NAME_SIZE];
};

/* The tp_name of an object's type, or empty: "_thread.RLock" for a C type, but just "Thread" for a
 * class. */
struct sw_cpython_name sw_cpython_type_name(struct sw_cpython_heap *heap, uint64_t object);

/* Whether the object's type, or one in its chain of tp_base, has this tp_name. */
bool sw_cpython_is_a(struct sw_cpython_heap *heap, uint64_t object, const char *name);

/* A place for an object inside an instance: one of __slots__, or a C type's member. */
struct sw_cpython_member {
    uint64_t name; /* of a C string */
    uint64_t offset;
    bool is_slot; /* as __slots__ are: an empty one is no attribute */
};

typedef SW_VECTOR(struct sw_cpython_member) sw_cpython_members;

/* Adds those that a type declares itself. */
void sw_cpython_own_members(struct sw_cpython_heap *heap, uint64_t type,
                            sw_cpython_members *members);

uint64_t sw_cpython_member(struct sw_cpython_heap *heap, uint64_t instance, const char *name);
