/* What a launched program takes for the recorder's memory, and what it leaves alone. */
#include "base/alloc.h"
#include "tap/sealed_memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

enum {
    SIZE = 1 << 16,
    NEVER_EXECUTABLE = 8, /* MFD_NOEXEC_SEAL, from Linux 6.3 */
};

static void *open_descriptor(int fd, size_t size)
{
    SW_AUTO_FREE char *path = sw_format_text("/proc/self/fd/%d", fd);
    return sw_sealed_memory_open(path, size);
}

static void both_sides_see_the_same_bytes(void **state)
{
    (void)state;
    SW_AUTO_FD int fd = -1;
    char *made = sw_sealed_memory_create("test", SIZE, &fd);
    char *opened = open_descriptor(fd, SIZE);
    if (made)
        made[SIZE - 1] = 'x';
    assert_true(opened && opened[SIZE - 1] == 'x');
    assert_null(open_descriptor(fd, SIZE / 2));
    assert_int_equal(ftruncate(fd, 0), -1);
}

static void a_file_that_can_shrink_is_refused(void **state)
{
    (void)state;
    char path[] = "/var/tmp/stackweave-XXXXXX"; /* on a disk, where a file has no seals at all */
    SW_AUTO_FD int stored = mkstemp(path);
    SW_AUTO_FD int unsealed = memfd_create("test", MFD_ALLOW_SEALING);
    unlink(path);
    assert_int_equal(ftruncate(stored, SIZE), 0);
    assert_int_equal(ftruncate(unsealed, SIZE), 0);
    assert_null(open_descriptor(stored, SIZE));
    assert_null(open_descriptor(unsealed, SIZE));
}

static void a_seal_that_the_kernel_adds_does_no_harm(void **state)
{
    (void)state;
    SW_AUTO_FD int fd = memfd_create("test", MFD_ALLOW_SEALING | NEVER_EXECUTABLE);
    if (fd < 0)
        skip();
    assert_int_equal(ftruncate(fd, SIZE), 0);
    assert_int_equal(fcntl(fd, F_ADD_SEALS, SW_SIZE_SEALS), 0);
    assert_int_not_equal(fcntl(fd, F_GET_SEALS), SW_SIZE_SEALS);
    assert_non_null(open_descriptor(fd, SIZE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_sides_see_the_same_bytes),
        cmocka_unit_test(a_file_that_can_shrink_is_refused),
        cmocka_unit_test(a_seal_that_the_kernel_adds_does_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
