/* Which of PyPy's code objects have a loop. The bytecode is what Python 2.7 and PyPy 3.9 make of:
 *
 *     def loop(n):                def straight(a, b):
 *         while n:                    a(b, *b)
 *             n = n - 1               return a if b else 0
 */
#include "vm/pypy/codes.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    STRING_TYPE = 8,
    CODE_TYPE = 16,
    ID = 7000,
};

static bool has_loop(const uint8_t *bytecode, size_t size, bool is_python_2)
{
    struct {
        uint64_t type, hash, length;
        uint8_t bytes[64];
    } string = {.type = STRING_TYPE, .length = size};
    memcpy(string.bytes, bytecode, size);
    uint64_t code[] = {CODE_TYPE, ID, (uintptr_t)&string};
    struct sw_pypy_build build = {.is_python_2 = is_python_2, .string_type = STRING_TYPE};
    build.layout.code.type = CODE_TYPE;
    build.layout.code.id = sizeof *code;
    build.code.name = build.code.file = build.code.bytecode = 2 * sizeof *code;
    struct sw_memory memory = sw_memory_of_process(getpid());
    struct sw_pypy_codes codes = {.list = {.build = &build, .memory = &memory}};

    const struct sw_pypy_code *found = sw_pypy_code(&codes, ID, (uintptr_t)code, 0);
    assert_ptr_not_equal(found, &codes.unknown);
    bool answer = found->has_loop;
    sw_pypy_codes_free(&codes);
    return answer;
}

static void a_loop_is_found_in_python_2(void **state)
{
    (void)state;
    static const uint8_t loop[] = {120, 20, 0,   124, 0, 0,   114, 22, 0,  124, 0, 0, 100, 1,
                                   0,   24, 125, 0,   0, 113, 3,   0,  87, 100, 0, 0, 83};
    static const uint8_t straight[] = {124, 0, 0,   124, 1, 0,   124, 1, 0,  140, 1, 0, 1, 124,
                                       1,   0, 114, 23,  0, 124, 0,   0, 83, 100, 1, 0, 83};
    assert_true(has_loop(loop, sizeof loop, true));
    assert_false(has_loop(straight, sizeof straight, true));
}

static void a_loop_is_found_in_python_3(void **state)
{
    (void)state;
    static const uint8_t loop[] = {124, 0,   114, 14,  124, 0,   100, 1,  24,
                                   0,   125, 0,   113, 0,   100, 0,   83, 0};
    static const uint8_t straight[] = {124, 0, 124, 1, 103, 1,  124, 1, 164, 1, 82,  0, 142, 0,
                                       1,   0, 124, 1, 114, 24, 124, 0, 83,  0, 100, 1, 83,  0};
    assert_true(has_loop(loop, sizeof loop, false));
    assert_false(has_loop(straight, sizeof straight, false));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_is_found_in_python_2),
        cmocka_unit_test(a_loop_is_found_in_python_3),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
