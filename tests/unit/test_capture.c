#include "capture/intake.h"
#include "capture/tasks/heavy_path.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    MAIN,
    SPREAD,
    NARROW,
};

static void add_call(struct sw_heavy_path *path, uint32_t function, uint64_t line, uint64_t weight)
{
    struct sw_place stack[] = {{1, MAIN, .kind = SW_PLACE_VM},
                               {line, function, .kind = SW_PLACE_VM}};
    sw_heavy_path_add(path, &(sw_places){stack, 2, 2}, weight);
}

static void the_heavy_path_enters_a_function_whose_lines_are_each_light(void **state)
{
    (void)state;
    struct sw_heavy_path path = {0};
    add_call(&path, SPREAD, 10, 15);
    add_call(&path, SPREAD, 11, 25);
    add_call(&path, NARROW, 20, 40);
    add_call(&path, SPREAD, 12, 20);
    sw_places found = sw_heavy_path_find(&path);
    assert_int_equal(found.count, 2);
    assert_int_equal(found.items[1].owner, SPREAD);
    assert_int_equal(found.items[1].where, 11);
    SW_VECTOR_FREE(&found);

    add_call(&path, MAIN, 2, 21); /* which leaves no function half */
    found = sw_heavy_path_find(&path);
    assert_int_equal(found.count, 1);
    SW_VECTOR_FREE(&found);
    sw_heavy_path_free(&path);
}

static void read_letters(struct sw_memory *memory, struct sw_memory_range *ranges, size_t count)
{
    ++*(size_t *)memory->source;
    for (size_t i = 0; i < count; i++) {
        memset(ranges[i].buffer, 'x', ranges[i].size);
        ranges[i].copied = ranges[i].size;
    }
}

/* A core file can claim any offset. */
static void no_image_is_made_of_a_part_whose_end_wraps_round(void **state)
{
    (void)state;
    struct sw_mapping parts[] = {
        {0x10000, 0x11000, 0, 7, 0, true, "/no/such/library.so"},
        {0x11000, 0x12000, UINT64_MAX - 0xfff, 7, 0, false, "/no/such/library.so"},
    };
    struct sw_maps maps = {.mappings = {parts, 2, 2}};
    size_t reads = 0;
    struct sw_memory memory = sw_memory_of(read_letters, 0, &reads);
    struct sw_files files = {0};
    struct sw_batch batch = {0};
    uint64_t bias;
    assert_null(sw_files_open(&files, &memory, &maps, parts, &bias, &batch));
    assert_int_equal(reads, 0);
}

/* The stack is in no mapping, as when its thread has ended, so the maps are read again in vain. */
static void woven_frames_lead_to_the_current_regions(void **state)
{
    (void)state;
    struct sw_session session = {.options.native = true};
    struct sw_intake intake;
    sw_intake_open(&intake, &session, true);
    struct sw_process *process = sw_process_open(&session, getpid(), getppid(), false);
    struct sw_thread *thread = sw_thread_open(process, getpid(), getpid());
    thread->vm.is_in_handler = true;
    uint64_t pc = 0, sp = 0x1000;
    const struct sw_unwinding *native = &intake.weaver.unwinding;
    /* Some instruction of this function has its return address on the stack. */
    for (uint64_t offset = 0; offset < 64 && !native->copy_too_short; offset++) {
        pc = (uintptr_t)woven_frames_lead_to_the_current_regions + offset;
        intake.sample.registers.known = SW_SP_AND_PC;
        intake.sample.registers.value[SW_REGISTER_PC] = pc;
        intake.sample.registers.value[SW_REGISTER_SP] = sp;
        intake.sample.stack[0] = (struct sw_stack_copy){sp, intake.stack_bytes, 0};
        assert_true(sw_intake_weave(&intake, thread));
    }
    bool is_short = native->copy_too_short;
    assert_ptr_equal(native->frames[0].module, &sw_space_region(&process->space, pc)->module);
    sw_thread_close(thread);
    sw_process_close(process);
    sw_intake_close(&intake);
    sw_batch_free(&session.batch);
    sw_files_free(&session.files);
    if (!is_short)
        skip(); /* this architecture's unwinder wants more registers first */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_heavy_path_enters_a_function_whose_lines_are_each_light),
        cmocka_unit_test(woven_frames_lead_to_the_current_regions),
        cmocka_unit_test(no_image_is_made_of_a_part_whose_end_wraps_round),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
