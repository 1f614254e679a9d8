#include "os/interrupted_call.h"

#include "base/prefix.h"
#include "os/memory.h"
#include "os/proc.h"
#include "os/system_calls.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

static bool set_registers(pid_t tid, long kind, void *values, size_t size)
{
    return ptrace(PTRACE_SETREGSET, tid, kind, &(struct iovec){values, size}) == 0;
}

static bool has_failed(const struct sw_stop *stop)
{
    return (long)SW_CALL_RESULT(&stop->raw) == -EINTR;
}

static struct sw_system_call call_in(const struct user_regs_struct *raw)
{
    return (struct sw_system_call){(long)SW_CALL_NUMBER(raw), {SW_CALL_ARGUMENTS(raw)}};
}

#if SW_STOP_KEEPS_CALL

/* The kernel's own results for a call that it will start again. */
enum {
    RESTART_FIRST = 512,
    RESTART_UNLESS_HANDLED = 514,
    RESTART_LAST = 516
};

void sw_interrupted_call_find(struct sw_stop *stop, struct sw_reader *memory)
{
    stop->call = call_in(&stop->raw);
    sw_system_call_identify(&stop->call, memory);
    long error = (long)-SW_CALL_RESULT(&stop->raw);
    stop->was_asleep = stop->call.number >= 0 &&
                       (has_failed(stop) || (error >= RESTART_FIRST && error <= RESTART_LAST));
}

void sw_interrupted_call_resume(struct sw_stop *stop)
{
    if (!has_failed(stop) || !sw_system_call_can_restart(stop->call.number))
        return;
    SW_CALL_RESULT(&stop->raw) = -RESTART_UNLESS_HANDLED;
    set_registers(stop->tid, NT_PRSTATUS, &stop->raw, sizeof stop->raw);
}

#else

/* Here the kernel prepares a restart before it stops the thread: pc is back at the instruction, and
 * the call is forgotten. After a call that has ended, its result has replaced its first argument.
 */
enum {
    CODE_SIZE = sizeof SW_SYSTEM_CALL_CODE - 1,
    SIGNAL_FRAME_LIMIT = 16 << 10,
};

static bool is_call_at(struct sw_reader *memory, uint64_t address)
{
    char code[CODE_SIZE];
    return sw_read(memory, address, code, sizeof code) &&
           memcmp(code, SW_SYSTEM_CALL_CODE, sizeof code) == 0;
}

/* The kernel still has it, and shows it as long as the thread seems to be in a call. */
static bool recall_first_argument(pid_t tid, struct sw_system_call *call)
{
    int number = (int)call->number;
    char text[256];
    if (!tid || !set_registers(tid, NT_ARM_SYSTEM_CALL, &number, sizeof number))
        return false;
    bool is_read = sw_proc_read(tid, "syscall", text, sizeof text) > 0;
    set_registers(tid, NT_ARM_SYSTEM_CALL, &(int){-1}, sizeof number);
    char *rest;
    if (!is_read || strtol(text, &rest, 10) != number)
        return false;
    call->arguments[0] = strtoull(rest, NULL, 16);
    return true;
}

void sw_interrupted_call_find(struct sw_stop *stop, struct sw_reader *memory)
{
    uint64_t pc = stop->registers.value[SW_REGISTER_PC];
    stop->call = call_in(&stop->raw);
    stop->was_asleep = is_call_at(memory, pc);
    if (!stop->was_asleep) {
        if (!is_call_at(memory, pc - CODE_SIZE) || !recall_first_argument(stop->tid, &stop->call))
            stop->call.number = -1;
        stop->was_asleep = stop->call.number >= 0 && has_failed(stop);
    }
    sw_system_call_identify(&stop->call, memory);
}

static bool handler_will_run(const struct sw_stop *stop)
{
    struct sw_proc_status status;
    if (!sw_proc_status(stop->tid, &status))
        return true;
    uint64_t due = (status.pending_signals | status.shared_signals) & ~status.blocked_signals;
    if (stop->signal)
        due |= UINT64_C(1) << (stop->signal - 1);
    return due & status.caught_signals;
}

/* A handler that has just returned leaves the same registers, but a first argument that is its own.
 * Its frame is still below sp, unless it has a stack to itself. */
static bool handler_may_have_run(const struct sw_stop *stop)
{
    const uint64_t saved[] = {stop->raw.regs[30], stop->raw.sp, stop->raw.pc};
    uint8_t below[SIGNAL_FRAME_LIMIT];
    struct sw_memory memory = sw_memory_of_process(stop->tid);
    for (size_t size = sizeof below; size > sizeof saved; size /= 2)
        if (sw_read(&memory.reader, stop->raw.sp - size, below, size))
            return memmem(below, size, saved, sizeof saved) != NULL;
    return true;
}

/* Only a call on a socket or on an epoll instance is made again, since that can be checked. */
static bool can_wait_on(pid_t tid, uint64_t fd)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%" PRIu64, tid, fd);
    char target[32] = "";
    return readlink(path, target, sizeof target - 1) > 0 &&
           (sw_text_starts_with(target, "socket:") || sw_text_starts_with(target, "anon_inode:"));
}

void sw_interrupted_call_resume(struct sw_stop *stop)
{
    if (!has_failed(stop) || !sw_system_call_can_restart(stop->call.number) ||
        !can_wait_on(stop->tid, stop->call.arguments[0]) || handler_may_have_run(stop) ||
        handler_will_run(stop))
        return;
    SW_CALL_RESULT(&stop->raw) = stop->call.arguments[0];
    stop->raw.pc -= CODE_SIZE;
    set_registers(stop->tid, NT_PRSTATUS, &stop->raw, sizeof stop->raw);
}

#endif
