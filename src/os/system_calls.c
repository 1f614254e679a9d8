#include "os/system_calls.h"

#include "os/proc.h"
#include "walk/registers.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/net.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* Not every architecture has every call. */
#ifdef SYS_socketcall
#define SYS_accept SYS_accept4
#define SYS_semop SYS_semtimedop_time64
#define SYS_semtimedop SYS_semtimedop_time64
#endif
#ifndef SYS_poll
#define SYS_poll SYS_ppoll
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

enum {
    NONE = -1
};

/* Calls that move bytes, with the arguments that give the descriptor, the size and the flags. */
static const struct transfer {
    long number;
    int fd, size, flags;
    bool reads;
} transfers[] = {
    {SYS_write, 0, 2, NONE, false},       {SYS_writev, 0, NONE, NONE, false},
    {SYS_pwritev2, 0, NONE, NONE, false}, {SYS_sendto, 0, 2, 3, false},
    {SYS_sendmsg, 0, NONE, 2, false},     {SYS_sendmmsg, 0, NONE, 3, false},
    {SYS_sendfile, 0, 3, NONE, false},    {SYS_splice, 2, 4, NONE, false},
    {SYS_read, 0, 2, NONE, true},         {SYS_readv, 0, NONE, NONE, true},
    {SYS_recvfrom, 0, 2, 3, true},        {SYS_recvmsg, 0, NONE, 2, true},
    {SYS_recvmmsg, 0, NONE, 3, true},     {SYS_getrandom, NONE, 1, NONE, true},
};

static const long frail_waits[] = {
#ifdef SYS_epoll_wait
    SYS_epoll_wait,
#endif
    SYS_epoll_pwait,     SYS_epoll_pwait2, SYS_semop,          SYS_semtimedop,
    SYS_rt_sigtimedwait, SYS_io_getevents, SYS_io_uring_enter,
};

static const struct transfer *find_transfer(long number)
{
    for (size_t i = 0; i < SW_COUNT(transfers); i++)
        if (transfers[i].number == number)
            return &transfers[i];
    return NULL;
}

bool sw_system_call_is_frail(long number)
{
    for (size_t i = 0; i < SW_COUNT(frail_waits); i++)
        if (frail_waits[i] == number)
            return true;
    return false;
}

static bool is_on_socket(long number)
{
    static const long calls[] = {SYS_accept, SYS_accept4, SYS_connect};
    for (size_t i = 0; i < SW_COUNT(calls); i++)
        if (calls[i] == number)
            return true;
    return false;
}

bool sw_system_call_can_restart(long number)
{
    /* Calls on a socket are frail too, if it has a timeout. */
    return sw_system_call_is_frail(number) || find_transfer(number) || is_on_socket(number);
}

static bool blocks(pid_t pid, int fd)
{
    char name[32];
    char text[128];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    sw_proc_read(pid, name, text, sizeof text);
    const char *flags = strstr(text, "flags:");
    return flags && !(strtol(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

bool sw_system_call_can_be_cut_short(pid_t pid, const struct sw_system_call *call)
{
    const struct transfer *transfer = find_transfer(call->number);
    if (!transfer || (transfer->size != NONE && call->arguments[transfer->size] <= PIPE_BUF))
        return false;
    if (transfer->fd == NONE)
        return true;
    uint64_t flags = transfer->flags == NONE ? 0 : call->arguments[transfer->flags];
    int fd = (int)call->arguments[transfer->fd];
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
    struct stat file;
    if (flags & MSG_DONTWAIT || stat(path, &file) < 0 || S_ISREG(file.st_mode))
        return false;
    /* A read gives what there is anyway, unless it waits for all, or the device makes the bytes. */
    if (transfer->reads && !(flags & MSG_WAITALL) && !S_ISCHR(file.st_mode))
        return false;
    return blocks(pid, fd);
}

#ifdef SYS_socketcall
static const long variants[][2] = {
    {SYS_futex_time64, SYS_futex},
    {SYS_clock_nanosleep_time64, SYS_clock_nanosleep},
    {SYS_ppoll_time64, SYS_ppoll},
    {SYS_pselect6_time64, SYS_pselect6},
    {SYS__newselect, SYS_select},
    {SYS_rt_sigtimedwait_time64, SYS_rt_sigtimedwait},
    {SYS_recvmmsg_time64, SYS_recvmmsg},
    {SYS_sendfile64, SYS_sendfile},
    {SYS_fcntl64, SYS_fcntl},
    {SYS_waitpid, SYS_wait4},
};

/* The first argument of socketcall chooses among these, and the second points to theirs. */
static const struct {
    long number;
    size_t argument_count;
} socket_calls[] = {
    [SYS_CONNECT] = {SYS_connect, 3},   [SYS_ACCEPT] = {SYS_accept4, 3},
    [SYS_ACCEPT4] = {SYS_accept4, 4},   [SYS_SEND] = {SYS_sendto, 4},
    [SYS_RECV] = {SYS_recvfrom, 4},     [SYS_SENDTO] = {SYS_sendto, 6},
    [SYS_RECVFROM] = {SYS_recvfrom, 6}, [SYS_SENDMSG] = {SYS_sendmsg, 3},
    [SYS_RECVMSG] = {SYS_recvmsg, 3},   [SYS_SENDMMSG] = {SYS_sendmmsg, 4},
    [SYS_RECVMMSG] = {SYS_recvmmsg, 5},
};

static void take_usual_form(struct sw_system_call *call, struct sw_reader *memory)
{
    enum {
        IPC_SEMOP = 1,
        IPC_SEMTIMEDOP = 4
    };
    uint64_t which = call->arguments[0];
    for (size_t i = 0; i < SW_COUNT(variants); i++)
        if (call->number == variants[i][0])
            call->number = variants[i][1];
    if (call->number == SYS_ipc && (which == IPC_SEMOP || which == IPC_SEMTIMEDOP))
        call->number = SYS_semtimedop;
    uint32_t arguments[SW_COUNT(call->arguments)] = {0};
    if (call->number != SYS_socketcall || which >= SW_COUNT(socket_calls) ||
        !socket_calls[which].number ||
        !sw_read(memory, call->arguments[1], arguments,
                 socket_calls[which].argument_count * sizeof *arguments))
        return;
    call->number = socket_calls[which].number;
    for (size_t i = 0; i < SW_COUNT(arguments); i++)
        call->arguments[i] = arguments[i];
}
#else
#define take_usual_form(call, memory) (void)(memory)
#endif

void sw_system_call_identify(struct sw_system_call *call, struct sw_reader *memory)
{
    enum {
        FIRST_ADDRESS = 4096,
        MOST_DESCRIPTORS = 1 << 20,
    };
    take_usual_form(call, memory);
    if (call->number != SYS_restart_syscall)
        return;
    /* Only futex, poll and the two sleeps are resumed in this way. */
    const uint64_t *arguments = call->arguments;
    uint32_t operation = (uint32_t)arguments[1];
    bool waits_for_bits = (operation & (uint32_t)FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET &&
                          (uint32_t)arguments[5] == FUTEX_BITSET_MATCH_ANY;
    if (arguments[0] < FIRST_ADDRESS)
        call->number =
            arguments[2] > SW_BY_WORD(INT_MAX, FIRST_ADDRESS) ? SYS_clock_nanosleep : call->number;
    else if ((waits_for_bits || operation == FUTEX_WAIT_PRIVATE) && arguments[3] >= FIRST_ADDRESS)
        call->number = SYS_futex;
    else if (arguments[1] && arguments[1] <= MOST_DESCRIPTORS)
        call->number = SYS_poll;
}

uint64_t sw_system_call_futex(const struct sw_system_call *call)
{
    return call->number == SYS_futex ? call->arguments[0] : 0;
}
