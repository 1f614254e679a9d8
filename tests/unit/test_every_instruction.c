/* Steps a child through calls, the PLT and a signal handler, on any architecture. At each
 * instruction the unwinder must give the return addresses of the calls that were seen to begin and
 * not to end. */
#include "modules.h"

#include "os/memory.h"
#include "os/tracer.h"

#include <alloca.h>
#include <search.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cmocka.h>

#define WORK __attribute__((noinline, no_sanitize("address", "undefined"))) static
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

enum {
    DEPTH_LIMIT = 64,
    COPY_SIZE = 128 << 10,
    LONGEST_INSTRUCTION = 15,
};

WORK int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

/* Not qsort, since the memcpy that it calls on i386 has false rules. */
WORK void search(size_t count)
{
    int *numbers = alloca(count * sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = (int)(i * 7919 % 101);
    KEEP(lfind(&numbers[count - 1], numbers, &count, sizeof *numbers, compare));
}

WORK void with_large_frame(int depth)
{
    char untouched[9000];
    KEEP(untouched);
    if (depth)
        with_large_frame(depth - 1);
    KEEP(syscall(SYS_getppid));
}

WORK void on_signal(int number, siginfo_t *info, void *context)
{
    (void)info, (void)context;
    with_large_frame(1);
    KEEP(number);
}

WORK void work(void)
{
    static volatile size_t count = 4;
    search(count);
    with_large_frame((int)count / 2);
    kill(getpid(), SIGUSR1);
    KEEP(count);
}

/* The first round binds what is called, so that the second spends no time in the loader. */
static pid_t start_child(void)
{
    pid_t child = fork();
    if (child)
        return child;
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO},
              NULL);
    work();
    ptrace(PTRACE_TRACEME, 0, NULL, NULL);
    kill(getpid(), SIGSTOP);
    work();
    _exit(0);
}

struct trail {
    struct sw_stop stop;
    struct sw_memory memory;
    struct {
        uint64_t pc, sp;
    } returns[DEPTH_LIMIT];
    size_t depth;
    size_t checked, deepest, in_handler, asleep_whole;
};

static uint64_t return_address(struct trail *trail)
{
    const struct sw_registers *now = &trail->stop.registers;
    sw_word word = 0;
    if (SW_LINK_REGISTER_BIT)
        return now->value[SW_REGISTER_COUNT - 1];
    sw_read(&trail->memory.reader, now->value[SW_REGISTER_SP], &word, sizeof word);
    return word;
}

static void push(struct trail *trail, uint64_t pc, uint64_t sp)
{
    trail->returns[trail->depth].pc = pc;
    trail->returns[trail->depth++].sp = sp;
}

/* Runs one instruction, or enters the handler. Returns the signal that is due next, or 0. */
static int step(struct trail *trail, int signal)
{
    struct sw_registers before = trail->stop.registers;
    int status;
    ptrace(PTRACE_SINGLESTEP, trail->stop.tid, NULL, (long)signal);
    assert_int_equal(waitpid(trail->stop.tid, &status, 0), trail->stop.tid);
    assert_true(WIFSTOPPED(status) && sw_tracer_read(&trail->stop));
    uint64_t from = before.value[SW_REGISTER_PC];
    uint64_t pc = trail->stop.registers.value[SW_REGISTER_PC];
    uint64_t sp = trail->stop.registers.value[SW_REGISTER_SP];
    uint64_t link = return_address(trail);
    bool has_pushed = sp == before.value[SW_REGISTER_SP] - SW_WORD_SIZE;
    bool is_call =
        SW_LINK_REGISTER_BIT ? link == from + 4 : has_pushed && link - from <= LONGEST_INSTRUCTION;
    if (signal)
        push(trail, from, before.value[SW_REGISTER_SP]);
    if (signal || (is_call && pc != link))
        push(trail, link, sp + (SW_LINK_REGISTER_BIT ? 0 : SW_WORD_SIZE));
    else if (pc == trail->returns[trail->depth - 1].pc && sp == trail->returns[trail->depth - 1].sp)
        trail->depth--;
    return WSTOPSIG(status) == SIGUSR1 ? SIGUSR1 : 0;
}

static uint64_t function_at(uint64_t address)
{
    const struct sw_module *module = find_module(NULL, address);
    return sw_binary_function(module->binary, address - module->bias).start + module->bias;
}

static void fail_at(const char *what, uint64_t pc)
{
    const struct sw_module *module = find_module(NULL, pc);
    fail_msg("%s at %#llx in %s", what, (unsigned long long)(pc - module->bias), module->path);
}

/* No frame may be false. Returns whether none is missing. */
static bool check(struct trail *trail, uint32_t known)
{
    static uint8_t bytes[COPY_SIZE];
    struct sw_registers registers = {.known = known};
    for (int i = 0; i < SW_REGISTER_COUNT; i++)
        registers.value[i] = known >> i & 1 ? trail->stop.registers.value[i] : 0;
    struct sw_memory_range range = {registers.value[SW_REGISTER_SP] - SW_RED_ZONE_SIZE, bytes,
                                    sizeof bytes, 0};
    sw_memory_read_ranges(&trail->memory, &range, 1);
    struct sw_stack_copy copy = {range.address, bytes, range.copied};
    struct sw_native_frame frames[DEPTH_LIMIT];
    struct sw_unwinder unwinder = {find_module, NULL, &copy, 1, frames, .capacity = DEPTH_LIMIT};
    enum sw_unwind_end end = sw_unwind(&unwinder, &registers, false);
    for (size_t i = 1; i < unwinder.count && i <= trail->depth; i++) {
        uint64_t pc = trail->returns[trail->depth - i].pc;
        /* Without the link register, two calls of one function by another look alike. */
        bool is_true = i == 1 && SW_LINK_REGISTER_BIT & ~known
                           ? frames[i].function_start == function_at(pc - 1)
                           : frames[i].registers.value[SW_REGISTER_PC] == pc;
        if (!is_true ||
            frames[i].registers.value[SW_REGISTER_SP] != trail->returns[trail->depth - i].sp)
            fail_at(known == SW_SP_AND_PC ? "a sleeper has a false caller" : "a false caller",
                    frames[i - 1].registers.value[SW_REGISTER_PC]);
    }
    return end == SW_UNWIND_COMPLETE && unwinder.count > trail->depth;
}

static bool has_just_called_the_kernel(struct trail *trail)
{
    char code[sizeof SW_SYSTEM_CALL_CODE - 1];
    uint64_t pc = trail->stop.registers.value[SW_REGISTER_PC];
    return sw_read(&trail->memory.reader, pc - sizeof code, code, sizeof code) &&
           memcmp(code, SW_SYSTEM_CALL_CODE, sizeof code) == 0;
}

static void every_instruction_has_its_true_callers(void **state)
{
    (void)state;
    pid_t child = start_child();
    struct trail trail = {.stop.tid = child, .memory = sw_memory_of_process(child)};
    assert_int_equal(waitpid(child, NULL, 0), child);
    ptrace(PTRACE_SETOPTIONS, child, NULL, (long)PTRACE_O_EXITKILL);
    push(&trail, 0, 0);
    while (trail.stop.registers.value[SW_REGISTER_PC] != (uintptr_t)work)
        step(&trail, 0);
    trail.returns[0] = trail.returns[trail.depth - 1];
    trail.depth = 1;
    for (int signal = 0; trail.depth; signal = step(&trail, signal), trail.checked++) {
        uint64_t pc = trail.stop.registers.value[SW_REGISTER_PC];
        if (!check(&trail, SW_ALL_REGISTERS))
            fail_at("lost", pc);
        if (has_just_called_the_kernel(&trail)) /* as a sleeper is known */
            trail.asleep_whole += check(&trail, SW_SP_AND_PC);
        trail.deepest = SW_MAX(trail.deepest, trail.depth);
        trail.in_handler += pc == (uintptr_t)on_signal;
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_true(trail.checked > 300 && trail.deepest >= 6);
    assert_int_equal(trail.in_handler, 1);
    assert_true(trail.asleep_whole >= 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_instruction_has_its_true_callers)};
    return cmocka_run_group_tests(tests, load_modules, NULL);
}
