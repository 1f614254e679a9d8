#include "os/tracer.h"

#include "base/clock.h"
#include "os/interrupted_call.h"
#include "os/memory.h"
#include "os/proc.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    REAP_EVERY_US = 10000,
};

static void let_go(struct sw_tracer *tracer, size_t count)
{
    tracer->held -= count;
    if (!tracer->held)
        sw_sentinel_all_released(tracer->sentinel);
}

/* Waking all the time would cost more than sampling at a low rate does. */
static void park(struct sw_tracer *tracer)
{
    tracer->reaper_is_parked = true;
    if (!tracer->seizing || !atomic_exchange(&tracer->reaper_is_parked, false))
        while (sem_wait(&tracer->reaper_call) < 0)
            ;
}

static void call_reaper(struct sw_tracer *tracer)
{
    if (atomic_exchange(&tracer->reaper_is_parked, false))
        sem_post(&tracer->reaper_call);
}

/* A request waits for an exec that is under way, and an exec for its process's other threads to be
 * collected. If we hold one of those, somebody else has to collect it. */
static void *reap_for_exec(void *argument)
{
    struct sw_tracer *tracer = argument;
    sw_pids threads = {0};
    for (pid_t last = 0, pid; (pid = tracer->seizing) >= 0; last = pid) {
        threads.count = 0;
        if (pid && pid == last)
            sw_proc_threads(pid, &threads);
        SW_VECTOR_EACH (tid, &threads) {
            siginfo_t info = {0};
            const int flags = WEXITED | WNOHANG | __WALL;
            if (*tid != pid && waitid(P_PID, *tid, &info, flags | WNOWAIT) == 0 && info.si_pid &&
                info.si_code != CLD_TRAPPED)
                waitid(P_PID, *tid, &info, flags);
        }
        usleep(REAP_EVERY_US);
        park(tracer);
    }
    SW_VECTOR_FREE(&threads);
    return NULL;
}

void sw_tracer_close(struct sw_tracer *tracer)
{
    tracer->seizing = -1;
    call_reaper(tracer);
    if (tracer->has_reaper)
        pthread_join(tracer->reaper, NULL);
    sw_sentinel_all_released(tracer->sentinel);
}

bool sw_tracer_request(struct sw_tracer *tracer, const struct sw_task *task)
{
    if (tracer->held && !tracer->has_reaper)
        tracer->has_reaper = sem_init(&tracer->reaper_call, 0, 0) == 0 &&
                             pthread_create(&tracer->reaper, NULL, reap_for_exec, tracer) == 0;
    errno = EAGAIN;
    if ((tracer->held && !tracer->has_reaper) || !sw_sentinel_hold(tracer->sentinel))
        return false;
    tracer->seizing = task->pid;
    if (tracer->held)
        call_reaper(tracer);
    bool seized = ptrace(PTRACE_SEIZE, task->tid, NULL, NULL) == 0;
    tracer->seizing = 0;
    if (!seized) {
        let_go(tracer, 0);
        return false;
    }
    tracer->held++;
    /* A thread that has just run exec has taken its process's id. */
    if (ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL) < 0)
        ptrace(PTRACE_INTERRUPT, task->pid, NULL, NULL);
    return true;
}

void sw_stop_decode(struct sw_stop *stop, struct sw_reader *memory)
{
#define VALUE(name, number, saved, traced, ...) (sw_word) stop->raw.traced,
    stop->registers = (struct sw_registers){{SW_REGISTER_TABLE(VALUE)}, SW_ALL_REGISTERS};
    sw_interrupted_call_find(stop, memory);
}

bool sw_tracer_read(struct sw_stop *stop)
{
    struct iovec room = {&stop->raw, sizeof stop->raw};
    if (ptrace(PTRACE_GETREGSET, stop->tid, (long)NT_PRSTATUS, &room) < 0)
        return false;
    /* The kernel has another form for a program of another word size. */
    if (room.iov_len != sizeof stop->raw) {
        *stop = (struct sw_stop){stop->tid, stop->signal, .call.number = -1};
        return true;
    }
    struct sw_memory memory = sw_memory_of_process(stop->tid);
    sw_stop_decode(stop, &memory.reader);
    return true;
}

/* WNOWAIT, because a wait that consumes the stop also consumes its signal, which would be lost if
 * we died before the release. */
enum {
    POLL_FLAGS = WEXITED | WSTOPPED | WNOHANG | __WALL | __WNOTHREAD
};

static bool take_report(struct sw_tracer *tracer, siginfo_t *info, struct sw_stop *stop)
{
    if (info->si_code == CLD_TRAPPED) {
        stop->tid = info->si_pid;
        stop->signal = info->si_status >> 8 ? 0 : info->si_status;
        return true;
    }
    /* It ended while it was held, and its parent hears of that only after us. */
    waitid(P_PID, info->si_pid, info, POLL_FLAGS);
    let_go(tracer, 1);
    return false;
}

bool sw_tracer_poll_thread(struct sw_tracer *tracer, pid_t tid, struct sw_stop *stop)
{
    siginfo_t info = {0};
    waitid(P_PID, tid, &info, POLL_FLAGS | WNOWAIT);
    return info.si_pid && take_report(tracer, &info, stop);
}

bool sw_tracer_poll(struct sw_tracer *tracer, struct sw_stop *stop)
{
    while (tracer->held) {
        siginfo_t info = {0};
        /* Any thread, because exec changes a thread's id. */
        if (waitid(P_ALL, 0, &info, POLL_FLAGS | WNOWAIT) < 0)
            let_go(tracer, tracer->held);
        if (!info.si_pid || (info.si_pid == tracer->own_child && info.si_code != CLD_TRAPPED))
            return false;
        if (take_report(tracer, &info, stop))
            return true;
    }
    return false;
}

void sw_tracer_release(struct sw_tracer *tracer, struct sw_stop *stop)
{
    sw_interrupted_call_resume(stop);
    if (ptrace(PTRACE_DETACH, stop->tid, NULL, (long)stop->signal) == 0)
        let_go(tracer, 1);
}

void sw_tracer_wait(uint64_t timeout_ns)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    struct timespec timeout = sw_timespec(timeout_ns);
    sigtimedwait(&child, NULL, &timeout);
}

static void *seize_and_end(void *tid)
{
    return (void *)(intptr_t)(ptrace(PTRACE_SEIZE, *(pid_t *)tid, NULL, NULL) < 0 ? errno : 0);
}

bool sw_tracer_permitted(pid_t tid)
{
    /* PTRACE_DETACH needs a stop, but the end of the tracing thread does not. */
    pthread_t thread;
    void *result = NULL;
    errno = pthread_create(&thread, NULL, seize_and_end, &tid);
    if (errno)
        return false;
    pthread_join(thread, &result);
    errno = (int)(intptr_t)result;
    return !result;
}
