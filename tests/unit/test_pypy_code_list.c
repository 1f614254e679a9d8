/* PyPy's list of code objects, caught in the moment after a collection has moved its array. */
#include "vm/pypy/code_list.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    ARRAY_TYPE = 8,
    CODE_TYPE = 16,
    ID = 7000,
    MOVED = -42,
};

static void what_lies_where_the_array_was_is_not_read_as_one(void **state)
{
    (void)state;
    uint64_t code[] = {CODE_TYPE, ID};
    uint64_t reference[] = {0, (uintptr_t)code};
    uint64_t array[] = {ARRAY_TYPE, 1, (uintptr_t)reference};
    uint64_t left_behind[] = {(uint64_t)MOVED, (uintptr_t)array, (uintptr_t)reference};
    static volatile uint64_t field;
    struct sw_pypy_build build = {.code_list = (uintptr_t)&field, .code_list_type = ARRAY_TYPE};
    build.layout.code.type = CODE_TYPE;
    build.layout.code.id = sizeof *code;
    struct sw_memory memory = sw_memory_of_process(getpid());
    struct sw_pypy_code_list list = {.build = &build, .memory = &memory};

    field = (uintptr_t)left_behind;
    assert_int_equal(sw_pypy_code_list_find(&list, ID, 0), 0);
    assert_int_equal(list.slots.count, 0);
    field = (uintptr_t)array;
    assert_int_equal(sw_pypy_code_list_find(&list, ID, 0), (uintptr_t)code);
    field = 0;
    sw_pypy_code_list_free(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_lies_where_the_array_was_is_not_read_as_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
