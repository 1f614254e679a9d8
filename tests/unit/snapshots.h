/* Takes snapshots of a thread of this process from signal handlers, each with what libunwind makes
 * of it, and unwinds them afterwards. */
#pragma once

#define UNW_LOCAL_ONLY

#include "modules.h"

#include <libunwind.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#define UNSANITIZED __attribute__((no_sanitize("address", "undefined")))

enum {
    DEPTH_LIMIT = 48,
    SNAPSHOT_LIMIT = 6000,
    STACK_SIZE = 1 << 20,
    POOL_SIZE = 256 << 20,
    TRAP_FLAG = 0x100,
};

struct snapshot {
    struct sw_registers registers;
    struct sw_stack_copy copies[2];
    size_t copy_count, depth;
    uint64_t expected[DEPTH_LIMIT][SW_REGISTER_PC + 1];
};

static struct {
    struct snapshot snapshots[SNAPSHOT_LIMIT];
    volatile size_t count;
    bool asks_libunwind;
    uint8_t *stack, *signal_stack, *pool;
    size_t pool_used;
} scene;

static uint8_t *reserve(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
                0);
}

static int set_scene(void **state)
{
    scene.stack = reserve(STACK_SIZE);
    scene.signal_stack = reserve(STACK_SIZE);
    scene.pool = reserve(POOL_SIZE);
    return load_modules(state);
}

UNSANITIZED static void copy_stack(struct snapshot *snapshot, const uint8_t *stack, uint64_t sp)
{
    const uint8_t *from = (const uint8_t *)(sp - SW_RED_ZONE_SIZE);
    uint8_t *to = scene.pool + scene.pool_used;
    size_t size = (size_t)(stack + STACK_SIZE - from);
    snapshot->copies[snapshot->copy_count++] = (struct sw_stack_copy){(uintptr_t)from, to, size};
    scene.pool_used += size;
    /* Not memcpy, which ASan checks. */
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static void ask_libunwind(struct snapshot *snapshot, ucontext_t *context)
{
    static const int numbers[] = {UNW_X86_64_RBX, UNW_X86_64_RBP, UNW_X86_64_R12, UNW_X86_64_R13,
                                  UNW_X86_64_R14, UNW_X86_64_R15, UNW_REG_SP,     UNW_REG_IP};
    unw_cursor_t cursor;
    unw_init_local2(&cursor, context, UNW_INIT_SIGNAL_FRAME);
    do {
        for (int i = 0; i <= SW_REGISTER_PC; i++)
            unw_get_reg(&cursor, numbers[i], &snapshot->expected[snapshot->depth][i]);
    } while (++snapshot->depth < DEPTH_LIMIT && unw_step(&cursor) > 0);
}

static void take_snapshot(int number, siginfo_t *info, void *raw_context)
{
    (void)number, (void)info;
    static const int numbers[] = {REG_RBX, REG_RBP, REG_R12, REG_R13, REG_R14,
                                  REG_R15, REG_RSP, REG_RIP, REG_RDI};
    if (scene.count == SNAPSHOT_LIMIT || scene.pool_used + 2 * STACK_SIZE > POOL_SIZE)
        return;
    ucontext_t *context = raw_context;
    struct snapshot *snapshot = &scene.snapshots[scene.count];
    snapshot->copy_count = snapshot->depth = 0;
    snapshot->registers.known = SW_ALL_REGISTERS;
    for (int i = 0; i < SW_REGISTER_COUNT; i++)
        snapshot->registers.value[i] = (uint64_t)context->uc_mcontext.gregs[numbers[i]];
    if (scene.asks_libunwind)
        ask_libunwind(snapshot, context);
    uint64_t sp = snapshot->registers.value[SW_REGISTER_SP];
    if (sp - (uintptr_t)scene.signal_stack < STACK_SIZE) {
        copy_stack(snapshot, scene.signal_stack, sp);
        for (size_t i = 0; i < snapshot->depth && sp - (uintptr_t)scene.stack >= STACK_SIZE; i++)
            sp = snapshot->expected[i][SW_REGISTER_SP];
    }
    copy_stack(snapshot, scene.stack, sp);
    scene.count++;
}

/* While it is on, the processor raises SIGTRAP after each instruction. */
static inline __attribute__((always_inline)) void single_step(bool on)
{
    extern void set_trap_flag(uint64_t flag);
    set_trap_flag(on ? TRAP_FLAG : 0);
}

__asm__(".text\n"
        "set_trap_flag: .cfi_startproc\n"
        "pushf; .cfi_adjust_cfa_offset 8\n"
        "andq $~0x100, (%rsp); or %rdi, (%rsp)\n"
        "popf; .cfi_adjust_cfa_offset -8\n"
        "ret; .cfi_endproc\n");

/* Runs `work` in a thread on the scene's stack, where SIGTRAP and SIGPROF take snapshots. */
static void run_scene(void *(*work)(void *), bool asks_libunwind)
{
    scene.count = scene.pool_used = 0;
    scene.asks_libunwind = asks_libunwind;
    struct sigaction action = {.sa_sigaction = take_snapshot, .sa_flags = SA_SIGINFO};
    sigaction(SIGTRAP, &action, NULL);
    sigaction(SIGPROF, &action, NULL);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, scene.stack, STACK_SIZE);
    if (pthread_create(&thread, &attributes, work, NULL) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

struct unwound {
    struct sw_native_frame frames[DEPTH_LIMIT];
    size_t count;
    enum sw_unwind_end end;
};

static struct unwound unwind(const struct snapshot *snapshot, uint32_t known)
{
    struct unwound result;
    struct sw_registers registers = {.known = known};
    for (int i = 0; i < SW_REGISTER_COUNT; i++)
        registers.value[i] = known >> i & 1 ? snapshot->registers.value[i] : 0;
    struct sw_unwinder unwinder = {
        .find_module = find_module,
        .copies = snapshot->copies,
        .copy_count = snapshot->copy_count,
        .frames = result.frames,
        .capacity = DEPTH_LIMIT,
    };
    result.end = sw_unwind(&unwinder, &registers, false);
    result.count = unwinder.count;
    return result;
}
