/* A snapshot of our own memory gives the bytes that are there, in few ranges once it is warm. */
#include "os/snapshot.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    PAGE = 4096,
    SIZE = 40 * PAGE,
    HOLE = 30 * PAGE,
    FRAME = 128,
};

static struct sw_memory process;
static size_t ranges_read;

static void count_ranges(struct sw_memory *memory, struct sw_memory_range *ranges, size_t count)
{
    (void)memory;
    ranges_read += count;
    sw_memory_read_ranges(&process, ranges, count);
}

static uint8_t *map_area(void)
{
    process = sw_memory_of_process(getpid());
    uint8_t *area = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(area, MAP_FAILED);
    return area;
}

static void views_equal_the_memory(void **state)
{
    (void)state;
    uint8_t *area = map_area();
    struct sw_snapshot snapshot = {0};
    struct sw_snapshot_plan plan = {0};
    unsigned seed = 1;
    for (int round = 0; round < 300; round++) {
        bool has_hole = round % 3 == 0;
        assert_int_equal(mprotect(area + HOLE, PAGE, PROT_READ | PROT_WRITE), 0);
        for (size_t i = 0; i < SIZE; i++)
            area[i] = (uint8_t)(i * 7 + i / 251 + round);
        assert_int_equal(mprotect(area + HOLE, PAGE, has_hole ? PROT_NONE : PROT_READ), 0);
        uint8_t copy[3 * PAGE];
        struct sw_memory_range extra = {(uintptr_t)area + rand_r(&seed) % (SIZE - sizeof copy),
                                        copy, sizeof copy, 0};
        sw_snapshot_take(&snapshot, &process, &plan, &extra, 1);
        size_t steps = rand_r(&seed) % 1000;
        for (size_t at = SIZE - FRAME - rand_r(&seed) % (SIZE / 2); at > FRAME && steps--;
             at -= FRAME) {
            uint8_t spare[FRAME];
            const uint8_t *bytes = sw_view(&snapshot.reader, (uintptr_t)area + at, spare, FRAME);
            assert_int_equal(!bytes, has_hole && at + FRAME > HOLE && at < HOLE + PAGE);
            if (bytes)
                assert_memory_equal(bytes, area + at, FRAME);
        }
    }
    sw_snapshot_free(&snapshot);
    sw_snapshot_plan_free(&plan);
    munmap(area, SIZE);
}

static void a_warm_stack_takes_one_range(void **state)
{
    (void)state;
    uint8_t *area = map_area();
    struct sw_memory counted = process;
    counted.read_ranges = count_ranges;
    struct sw_snapshot snapshot = {0};
    struct sw_snapshot_plan plan = {0};
    uint8_t copy[4 * PAGE];
    struct sw_memory_range extra = {(uintptr_t)area, copy, sizeof copy, 0};
    for (int round = 0; round < 3; round++) {
        ranges_read = 0;
        sw_snapshot_take(&snapshot, &counted, &plan, &extra, round == 2);
        for (size_t at = sizeof copy; at; at -= FRAME)
            assert_true(sw_read(&snapshot.reader, (uintptr_t)area + at - FRAME, copy, FRAME));
        assert_int_equal(snapshot.missed, round == 0);
        assert_int_equal(ranges_read, round ? 1 : sizeof copy / PAGE);
    }
    sw_snapshot_free(&snapshot);
    sw_snapshot_plan_free(&plan);
    munmap(area, SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_equal_the_memory),
        cmocka_unit_test(a_warm_stack_takes_one_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
