/* The unwinder against libunwind, and against itself when it is told only sp and pc. */
#include "snapshots.h"

#include <alloca.h>
#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

#include <cmocka.h>

#if __has_attribute(noipa)
#define WORK __attribute__((noipa)) UNSANITIZED static
#define FRAME_POINTER __attribute__((optimize("no-omit-frame-pointer")))
#else
#define WORK __attribute__((noinline)) UNSANITIZED static
#define FRAME_POINTER
#endif
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")
#define USE_CALLEE_SAVED()                                                                         \
    __asm__ volatile("inc %%rbx; inc %%r12; inc %%r13; inc %%r14; inc %%r15"                       \
                     :                                                                             \
                     :                                                                             \
                     : "rbx", "r12", "r13", "r14", "r15")

static void assert_agrees_with_libunwind(void)
{
    assert_true(scene.count > 0);
    for (size_t n = 0; n < scene.count; n++) {
        const struct snapshot *snapshot = &scene.snapshots[n];
        struct unwound ours = unwind(snapshot, SW_ALL_REGISTERS);
        assert_int_equal(ours.end, SW_UNWIND_COMPLETE);
        assert_int_equal(ours.count, snapshot->depth);
        for (size_t i = 0; i < ours.count; i++) {
            assert_int_equal(ours.frames[i].registers.known & SW_LASTING_REGISTERS,
                             SW_LASTING_REGISTERS);
            assert_memory_equal(ours.frames[i].registers.value, snapshot->expected[i],
                                sizeof snapshot->expected[i]);
        }
    }
}

/* No frame may be false. Returns how many snapshots were not unwound to the end. */
static size_t check_with_sp_and_pc_only(void)
{
    size_t lost = 0;
    assert_true(scene.count > 0);
    for (size_t n = 0; n < scene.count; n++) {
        struct unwound full = unwind(&scene.snapshots[n], SW_ALL_REGISTERS);
        struct unwound bare = unwind(&scene.snapshots[n], SW_SP_AND_PC);
        assert_in_range(bare.count, bare.end == SW_UNWIND_COMPLETE ? full.count : 1, full.count);
        for (size_t i = 0; i < bare.count; i++)
            for (int index = 0; index < SW_REGISTER_COUNT; index++)
                if (bare.frames[i].registers.known >> index & 1)
                    assert_int_equal(bare.frames[i].registers.value[index],
                                     full.frames[i].registers.value[index]);
        lost += bare.end != SW_UNWIND_COMPLETE;
    }
    return lost;
}

static bool some_snapshot_is_in(const char *path)
{
    for (size_t n = 0; n < scene.count; n++)
        if (strstr(unwind(&scene.snapshots[n], SW_ALL_REGISTERS).frames[0].module->path, path))
            return true;
    return false;
}

WORK void snapshot_here(void)
{
    __asm__ volatile("int3; nop");
}

WORK int compare(const void *left, const void *right)
{
    USE_CALLEE_SAVED();
    return *(const int *)left - *(const int *)right;
}

WORK void sort(size_t count)
{
    int *numbers = alloca(count * sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = (int)(i * 7919 % 101);
    qsort(numbers, count, sizeof *numbers, compare);
    KEEP(numbers);
}

WORK void *sort_under_a_timer(void *unused)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    event._sigev_un._tid = gettid();
    timer_t timer;
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    while (scene.count < 300) {
        size_t before = scene.count;
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 100000}, NULL);
        while (scene.count == before)
            sort(100);
    }
    timer_delete(timer);
    return unused;
}

static void asynchronous_signals_in_callbacks(void **state)
{
    (void)state;
    run_scene(sort_under_a_timer, true);
    assert_agrees_with_libunwind();
}

WORK void *step_through_libraries(void *unused)
{
    struct timespec now;
    sort(2);
    clock_getres(CLOCK_MONOTONIC, &now);
    single_step(true);
    KEEP(l64a((long)(uintptr_t)&now)); /* its first call, so the loader binds it */
    sort(4);
    clock_getres(CLOCK_MONOTONIC, &now);
    single_step(false);
    return unused;
}

static void every_instruction_through_the_plt_the_loader_and_the_vdso(void **state)
{
    (void)state;
    run_scene(step_through_libraries, true);
    assert_agrees_with_libunwind();
    assert_true(some_snapshot_is_in("ld-linux"));
    assert_true(!getauxval(AT_SYSINFO_EHDR) || some_snapshot_is_in("vdso"));
}

WORK void on_signal(int number)
{
    USE_CALLEE_SAVED();
    if (number == SIGUSR1)
        raise(SIGUSR2);
    snapshot_here();
    KEEP(number);
}

WORK void *nest_handlers(void *unused)
{
    stack_t previous;
    sigaltstack(&(stack_t){.ss_sp = scene.signal_stack, .ss_size = STACK_SIZE}, &previous);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    sigaltstack(&previous, NULL);
    return unused;
}

static void nested_handlers_on_two_stacks(void **state)
{
    (void)state;
    run_scene(nest_handlers, true);
    assert_int_equal(scene.snapshots[0].copy_count, 2);
    assert_agrees_with_libunwind();
    assert_int_equal(check_with_sp_and_pc_only(), 0);
}

/* Its calls leave frames behind that are whole, and differ from live ones only in being dead. */
FRAME_POINTER WORK void litter(int depth)
{
    if (depth)
        litter(depth - 1);
    KEEP(depth);
}

FRAME_POINTER WORK void with_fixed_frame(void)
{
    char untouched[9000];
    KEEP(untouched);
    USE_CALLEE_SAVED();
    snapshot_here();
    KEEP(untouched);
}

FRAME_POINTER WORK void with_alloca(size_t size)
{
    litter(20);
    char *untouched = alloca(size);
    snapshot_here();
    KEEP(untouched);
}

/* Alignment, alloca and arguments on the stack together make GCC keep the CFA in memory. */
WORK void with_realignment(size_t size, long b, long c, long d, long e, long f, long on_stack)
{
    _Alignas(64) char aligned[64];
    char *untouched = alloca(size);
    KEEP(aligned);
    USE_CALLEE_SAVED();
    snapshot_here();
    KEEP(untouched + b + c + d + e + f + on_stack);
}

FRAME_POINTER WORK void by_tail_call(void)
{
    with_fixed_frame();
}

WORK void *stop_above_stale_frames(void *unused)
{
    void (*volatile by_pointer)(void) = with_fixed_frame;
    for (size_t size = 16; size <= 512; size += 16) {
        litter(100);
        by_pointer();
        litter(100);
        by_tail_call();
        with_alloca(size);
        litter(100);
        with_realignment(size, 2, 3, 4, 5, 6, 7);
    }
    return unused;
}

static void frame_pointers_are_recovered_despite_stale_frames(void **state)
{
    (void)state;
    run_scene(stop_above_stale_frames, true);
    assert_agrees_with_libunwind();
    assert_int_equal(check_with_sp_and_pc_only(), 0);
}

/* The shape of an OpenBLAS kernel, and a leaf without a frame. Neither has CFI. */
void bare_kernel(void), bare_leaf(void);
__asm__(".text\n"
        "bare_kernel: sub $96, %rsp; mov %rbx, (%rsp); mov %rsp, %rbx\n"
        "sub $8192, %rsp; and $-4096, %rsp; int3; nop\n"
        "mov %rbx, %rsp; mov (%rsp), %rbx; add $96, %rsp; ret\n"
        "bare_leaf: int3; nop; ret\n");

WORK void *call_bare_code(void *unused)
{
    void (*volatile functions[])(void) = {snapshot_here, bare_kernel, bare_leaf};
    for (size_t i = 0; i < SW_COUNT(functions); i++) {
        litter(1000);
        functions[i]();
    }
    return unused;
}

static void assembly_without_rules_is_recovered(void **state)
{
    (void)state;
    run_scene(call_bare_code, false);
    assert_int_equal(scene.count, 3);
    size_t depth = unwind(&scene.snapshots[0], SW_ALL_REGISTERS).count;
    for (size_t n = 1; n < scene.count; n++) {
        struct unwound ours = unwind(&scene.snapshots[n], SW_ALL_REGISTERS);
        assert_int_equal(ours.end, SW_UNWIND_COMPLETE);
        assert_int_equal(ours.count, depth);
        assert_int_equal(ours.frames[0].function_start, 0);
        assert_int_equal(ours.frames[1].function_start, (uintptr_t)call_bare_code);
    }
}

WORK void *step_through_realignment(void *unused)
{
    snapshot_here();
    single_step(true);
    with_realignment(64, 2, 3, 4, 5, 6, 7);
    single_step(false);
    return unused;
}

/* GCC's rules for such an epilogue are wrong, and would crash libunwind. */
static void every_instruction_of_a_realigned_frame(void **state)
{
    (void)state;
    run_scene(step_through_realignment, false);
    size_t depth = unwind(&scene.snapshots[0], SW_ALL_REGISTERS).count, inside = 0;
    for (size_t n = 1; n < scene.count; n++) {
        struct unwound ours = unwind(&scene.snapshots[n], SW_ALL_REGISTERS);
        if (ours.frames[0].function_start != (uintptr_t)with_realignment)
            continue;
        inside++;
        assert_int_equal(ours.end, SW_UNWIND_COMPLETE);
        assert_int_equal(ours.count, depth);
        assert_int_equal(ours.frames[1].function_start, (uintptr_t)step_through_realignment);
    }
    assert_true(inside > 10);
}

static void a_short_copy_or_little_room_is_reported(void **state)
{
    (void)state;
    run_scene(stop_above_stale_frames, false);
    struct snapshot *snapshot = &scene.snapshots[0];
    struct sw_native_frame frames[2];
    struct sw_unwinder unwinder = {find_module, NULL, snapshot->copies, 1, frames, .capacity = 2};
    assert_int_equal(sw_unwind(&unwinder, &snapshot->registers, false), SW_UNWIND_FULL);
    assert_int_equal(frames[0].cfa, frames[1].registers.value[SW_REGISTER_SP]);
    assert_true(sw_unwind_is_return_address(&unwinder, frames[1].address + 1));
    assert_false(sw_unwind_is_return_address(&unwinder, (uintptr_t)bare_leaf));
    snapshot->copies[0].size = 1000;
    struct unwound ours = unwind(snapshot, SW_ALL_REGISTERS);
    assert_int_equal(ours.end, SW_UNWIND_OFF_COPY);
    assert_int_equal(ours.count, 2);
}

static void exports_are_where_the_loader_finds_them(void **state)
{
    (void)state;
    void *libc = dlopen("libc.so.6", RTLD_LAZY);
    const struct sw_module *module = find_module(NULL, (uintptr_t)dlsym(libc, "read"));
    const char *names[] = {"read", "realpath", "pthread_cond_wait", "_IO_2_1_stdout_"};
    struct sw_address_range range;
    for (size_t i = 0; i < SW_COUNT(names); i++) {
        assert_true(sw_binary_export(module->binary, names[i], &range));
        assert_int_equal(range.start + module->bias, (uintptr_t)dlsym(libc, names[i]));
    }
    range = sw_binary_fingerprint(module->binary);
    assert_int_equal(range.end - range.start, 20);
    assert_memory_equal(sw_binary_bytes(module->binary, range.start, 20),
                        (void *)(range.start + module->bias), 20);
    module = find_module(NULL, (uintptr_t)litter);
    assert_false(sw_binary_export(module->binary, "litter", &range));
    assert_true(sw_binary_symbol(module->binary, "litter", &range));
    assert_int_equal(range.start + module->bias, (uintptr_t)litter);
    dlclose(libc);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(asynchronous_signals_in_callbacks),
        cmocka_unit_test(every_instruction_through_the_plt_the_loader_and_the_vdso),
        cmocka_unit_test(nested_handlers_on_two_stacks),
        cmocka_unit_test(frame_pointers_are_recovered_despite_stale_frames),
        cmocka_unit_test(assembly_without_rules_is_recovered),
        cmocka_unit_test(every_instruction_of_a_realigned_frame),
        cmocka_unit_test(a_short_copy_or_little_room_is_reported),
        cmocka_unit_test(exports_are_where_the_loader_finds_them),
    };
    return cmocka_run_group_tests(tests, set_scene, NULL);
}
