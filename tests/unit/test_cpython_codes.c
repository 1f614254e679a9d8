/* Code objects that are made up in our own memory, as each version lays them out. */
#include "vm/cpython/codes.h"
#include "vm/cpython/layouts.h"
#include "vm/cpython/types.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    SHORT_CODE = 50, /* instructions */
    LONG_CODE = 100000,
    LONG_TABLE = 2 * LONG_CODE, /* bytes */
    STATIC_ADDRESS = 9 << 20,   /* as a type has in a program that is not relocated */
    FEW_BYTES = 4096,
};

static size_t bytes_read;

static void read_and_count(struct sw_memory *memory, struct sw_memory_range *ranges, size_t count)
{
    sw_memory_read_ranges(memory->source, ranges, count);
    for (size_t i = 0; i < count; i++)
        bytes_read += ranges[i].size;
}

static void set_word(uint8_t *object, uint32_t offset, sw_word word)
{
    memcpy(object + offset, &word, sizeof word);
}

/* Has `length` items of two bytes after its fixed part, all zero. */
static uint8_t *new_object(const struct sw_cpython_layout *layout, const uint8_t *type,
                           size_t length)
{
    uint8_t *object = sw_alloc(2 * (SW_CPYTHON_STRUCT_LIMIT + length), 1);
    set_word(object, layout->object.type, (uintptr_t)type);
    set_word(object, layout->object.length, length);
    return object;
}

/* All of the table can be read, so only its length tells against it. */
static bool is_loaded(const struct sw_cpython_layout *layout, size_t instructions,
                      size_t table_size)
{
    uint8_t code_type[SW_CPYTHON_STRUCT_LIMIT] = {0};
    uint8_t bytes_type[SW_CPYTHON_STRUCT_LIMIT] = {0};
    set_word(code_type, layout->type.name, (uintptr_t) "code");
    set_word(bytes_type, layout->type.flags, SW_TYPE_BYTES);
    SW_AUTO_FREE uint8_t *name = new_object(layout, bytes_type, 0);
    SW_AUTO_FREE uint8_t *table = new_object(layout, bytes_type, table_size);
    SW_AUTO_FREE uint8_t *bytecode = new_object(layout, bytes_type, 2 * instructions);
    SW_AUTO_FREE uint8_t *code = new_object(layout, code_type, instructions);
    set_word(code, layout->code.name, (uintptr_t)name);
    set_word(code, layout->code.file, (uintptr_t)name);
    set_word(code, layout->code.line_table, (uintptr_t)table);
    if (layout->code.bytecode_object)
        set_word(code, layout->code.bytecode_object, (uintptr_t)bytecode);

    struct sw_memory own = sw_memory_of_process(getpid());
    struct sw_memory memory = sw_memory_of(read_and_count, own.pid, &own);
    struct sw_cpython_runtime runtime = {.layout = *layout};
    struct sw_cpython_heap heap = {.runtime = &runtime, .memory = &memory};
    struct sw_codes codes = {.heap = &heap};
    bytes_read = 0;
    bool loaded = sw_codes_load(&codes, (uintptr_t)code) != NULL;
    sw_codes_free(&codes);
    return loaded;
}

/* Up to 3.12: later rows lack the offsets that only a real interpreter publishes. */
static bool is_whole(const struct sw_cpython_layout *layout)
{
    return !layout->published;
}

static void a_line_table_with_an_address_for_its_length_is_not_read(void **state)
{
    (void)state;
    for (const struct sw_cpython_layout *layout = sw_cpython_layouts; is_whole(layout); layout++) {
        assert_false(is_loaded(layout, SHORT_CODE, STATIC_ADDRESS));
        assert_in_range(bytes_read, 1, FEW_BYTES);
    }
}

static void long_code_may_have_a_long_line_table(void **state)
{
    (void)state;
    for (const struct sw_cpython_layout *layout = sw_cpython_layouts; is_whole(layout); layout++) {
        assert_true(is_loaded(layout, LONG_CODE, LONG_TABLE));
        assert_false(is_loaded(layout, SHORT_CODE, LONG_TABLE));
        assert_true(is_loaded(layout, SHORT_CODE, FEW_BYTES));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_table_with_an_address_for_its_length_is_not_read),
        cmocka_unit_test(long_code_may_have_a_long_line_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
