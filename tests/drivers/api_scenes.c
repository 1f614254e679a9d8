/* api_scenes SCENE OUTPUT [NUMBER]: a program that records itself, and checks what it can see. */
#include "stackweave.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(claim) ((claim) ? (void)0 : fail(__LINE__, #claim))
#define APART __attribute__((noinline))

enum {
    WORK_US = 60000,
    NOBODY = 65534,
};

static struct stackweave_options options = STACKWEAVE_OPTIONS_INIT;
static _Thread_local struct stackweave_error error;
static int number;

static void fail(int line, const char *claim)
{
    fprintf(stderr, "line %d: not so: %s\n%s\n", line, claim, error.message);
    _exit(1);
}

static long used_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static APART void spin(long us)
{
    for (long end = used_us() + us; used_us() < end;)
        for (volatile int i = 0; i < 20000; i++)
            ;
}

/* They differ, so that the compiler neither merges them nor makes a tail call. */
#define WORK(name)                                                                                 \
    static APART void name(long us)                                                                \
    {                                                                                              \
        spin(us);                                                                                  \
        __asm__ volatile("# " #name);                                                              \
    }
WORK(recorded)
WORK(unrecorded)
WORK(resumed)
WORK(in_child)

static void start(void)
{
    CHECK(stackweave_start(&options, &error) == 0);
}

static void stop(void)
{
    CHECK(stackweave_stop(&error) == 0);
    printf("%s", error.message);
}

static pthread_t spawn(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

static void reap(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void plain(void)
{
    options.flags = number;
    unrecorded(WORK_US / 10);
    start();
    recorded(WORK_US);
    stop();
    unrecorded(WORK_US / 10);
}

static APART void *worker(void *unused)
{
    recorded(WORK_US);
    return unused;
}

static APART void *sleeper(void *semaphore)
{
    CHECK(sem_wait(semaphore) == 0);
    return NULL;
}

static void threads(void)
{
    sem_t over;
    sem_init(&over, 0, 0);
    pthread_t old = spawn(sleeper, &over);
    start();
    pthread_join(spawn(worker, NULL), NULL);
    stop();
    sem_post(&over);
    pthread_join(old, NULL);
}

static APART void nap(void)
{
    CHECK(usleep(30000) == 0);
}

/* One long pause, and then many that are shorter than a period. */
static void pauses(void)
{
    options.flags = STACKWEAVE_PAUSED;
    start();
    unrecorded(WORK_US / 2);
    nap();
    CHECK(stackweave_resume(&error) == 0 && stackweave_resume(&error) == 0);
    resumed(WORK_US);
    long recorded_us = 0;
    for (int i = 0; i < 300; i++) {
        CHECK(stackweave_pause(&error) == 0);
        unrecorded(300 + i % 7 * 100);
        CHECK(stackweave_resume(&error) == 0);
        recorded_us -= used_us();
        recorded(150);
        recorded_us += used_us();
    }
    CHECK(stackweave_pause(&error) == 0);
    nap();
    stop();
    printf("\n%ld", recorded_us);
}

static APART void descend(int depth)
{
    volatile char room[200];
    room[0] = 0;
    if (depth)
        descend(depth - 1);
    else
        CHECK(stackweave_sample(&error) == room[0]); /* at the bottom */
    room[0] = 1;
}

static APART void *caller(void *unused)
{
    for (int i = 0; i < 7; i++)
        CHECK(stackweave_sample(&error) == 0); /* in a thread */
    return unused;
}

static void calls(void)
{
    options.flags = STACKWEAVE_PAUSED;
    start();
    descend(500);
    pthread_t others[] = {spawn(caller, NULL), spawn(caller, NULL)};
    descend(2);
    pthread_join(others[0], NULL);
    pthread_join(others[1], NULL);
    nap();
    descend(2);
    stop();
}

static void refuse(struct stackweave_options wrong, int code)
{
    errno = ENOTTY;
    CHECK(stackweave_start(&wrong, &error) == code && error.code == code && errno == ENOTTY);
    CHECK(stackweave_start(&wrong, NULL) == code);
    printf("%s\n", error.message);
}

#define WITH(...)                                                                                  \
    (struct stackweave_options)                                                                    \
    {                                                                                              \
        .size = sizeof options, __VA_ARGS__                                                        \
    }

static void mistakes(void)
{
    CHECK(stackweave_stop(&error) == ESRCH && stackweave_sample(&error) == ESRCH);
    CHECK(stackweave_pause(NULL) == ESRCH && stackweave_resume(NULL) == ESRCH);
    CHECK(stackweave_start(NULL, &error) == EINVAL);
    refuse((struct stackweave_options){.path = "a.svg"}, EINVAL);
    refuse(WITH(.rate_hz = 1), EINVAL);
    refuse(WITH(.path = "a.svg", .fd = 1), EINVAL);
    refuse(WITH(.path = "a.what"), EINVAL);
    refuse(WITH(.path = "a.svg", .format = "what"), EINVAL);
    refuse(WITH(.path = "a.svg", .mode = "what"), EINVAL);
    refuse(WITH(.path = "a.svg", .flags = UINT64_C(1) << 40), EINVAL);
    refuse(WITH(.path = "a.svg", .rate_hz = UINT32_MAX), EINVAL);
    refuse(WITH(.path = "nowhere/a.svg"), ENOENT);
    refuse(WITH(.fd = 777), EBADF);

    struct {
        struct stackweave_options known;
        uint64_t newer;
    } later = {options, 1};
    later.known.size = sizeof later;
    CHECK(stackweave_start(&later.known, &error) == EINVAL);
    later.newer = 0;
    CHECK(stackweave_start(&later.known, &error) == 0 && !error.code && !error.message[0]);
    refuse(options, EALREADY);
    stop();
}

static void lost_folder(void)
{
    start();
    recorded(WORK_US);
    CHECK(mkdir(options.path, 0700) == 0);
    CHECK(stackweave_stop(&error) == EISDIR);
    printf("%s", error.message);
    CHECK(stackweave_stop(&error) == ESRCH);
}

/* The kernel sends SIGXFSZ and SIGPIPE to the thread that writes. */
static void full_file(void)
{
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}) == 0);
    start();
    while (stackweave_sample(&error) == 0)
        usleep(1000);
    CHECK(stackweave_stop(&error) == EFBIG);
    printf("%s", error.message);
}

static void descriptor(void)
{
    options.path = NULL;
    options.format = "raw";
    options.fd = dup(STDOUT_FILENO);
    start();
    close(options.fd);
    recorded(WORK_US);
    stop();
}

static int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    CHECK(folder);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static int count_lines(const char *path)
{
    FILE *file = fopen(path, "re");
    int count = 0;
    for (int letter; file && (letter = getc(file)) != EOF;)
        count += letter == '\n';
    if (file)
        fclose(file);
    return count;
}

/* What a recording may not change for good. */
struct habits {
    sighandler_t handlers[NSIG];
    bool is_blocked[NSIG];
    rlim_t descriptor_limit;
    int descriptors, timers, nice;
};

static void note_habits(struct habits *habits)
{
    memset(habits, 0, sizeof *habits);
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action = {0};
        sigaction(signal, NULL, &action);
        habits->handlers[signal] = action.sa_handler;
        habits->is_blocked[signal] = sigismember(&mask, signal) == 1;
    }
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    habits->descriptor_limit = limit.rlim_cur;
    habits->descriptors = count_entries("/proc/self/fd");
    habits->timers = count_lines("/proc/self/timers");
    habits->nice = getpriority(PRIO_PROCESS, 0);
}

static bool has_habits(const struct habits *before)
{
    struct habits now;
    note_habits(&now);
    // NOLINTNEXTLINE(*-suspicious-memory-comparison,cert-*): the padding is zeroed
    return memcmp(before, &now, sizeof now) == 0;
}

/* A thread that has been joined is listed for a moment longer. */
static void await_solitude(void)
{
    for (int tries = 0; count_entries("/proc/self/task") > 3; tries++)
        CHECK(tries < 30000 && usleep(1000) == 0);
}

static void go_round(int rounds)
{
    for (int round = 0; round < rounds; round++) {
        start();
        CHECK(stackweave_sample(&error) == 0);
        if (round % 4 == 0)
            recorded(1500);
        stop();
    }
    await_solitude();
}

/* Prints by how much the mappings and the heap have grown. */
static void rounds(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){500, limit.rlim_max}) == 0);
    struct habits habits;
    note_habits(&habits);
    go_round(8); /* the C library keeps some stacks and arenas */
    int mappings = count_lines("/proc/self/maps");
    size_t heap = mallinfo2().uordblks + mallinfo2().hblkhd;
    go_round(number);
    CHECK(has_habits(&habits));
    long growth = (long)(mallinfo2().uordblks + mallinfo2().hblkhd - heap);
    printf("\n%d %ld", count_lines("/proc/self/maps") - mappings, growth);
}

/* As a daemon does. Its new files get the numbers that ours would have had. */
static void closes_all(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    int before = count_entries("/proc/self/fd");
    start();
    recorded(WORK_US / 4);
    CHECK(count_entries("/proc/self/fd") == before);
    close(ends[1]);
    char byte;
    CHECK(read(ends[0], &byte, 1) == 0);
    for (int fd = 3; fd < 100; fd++)
        close(fd);
    for (int fd = 3; fd < 100; fd++)
        CHECK(open("own", O_RDWR | O_CREAT, 0600) == fd);
    CHECK(chdir("/") == 0);
    resumed(WORK_US);
    stop();
    for (int fd = 3; fd < 100; fd++)
        CHECK(lseek(fd, 0, SEEK_END) == 0);
}

static atomic_int urgent_signals;
static struct sigaction replaced;

static void on_urgent(int signal, siginfo_t *facts, void *context)
{
    urgent_signals++;
    if (replaced.sa_flags & SA_SIGINFO)
        replaced.sa_sigaction(signal, facts, context);
}

static void handle_urgent(void)
{
    struct sigaction action = {.sa_sigaction = on_urgent, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGURG, &action, &replaced) == 0);
}

static void expect_only_own_signal(void)
{
    int before = urgent_signals;
    resumed(WORK_US);
    CHECK(raise(SIGURG) == 0 && urgent_signals == before + 1);
}

static void has_handler(void)
{
    handle_urgent();
    struct habits habits;
    note_habits(&habits);
    start();
    expect_only_own_signal();
    stop();
    CHECK(has_habits(&habits));
}

static void takes_over(void)
{
    start();
    recorded(WORK_US / 4);
    handle_urgent();
    while (count_lines("/proc/self/timers"))
        usleep(1000);
    CHECK(stackweave_sample(&error) == 0); /* which waits for the sampler to have finished that */
    expect_only_own_signal();
    stop();
    start(); /* its handler and ours now each have the other as the one before */
    expect_only_own_signal();
    stop();
}

static void resets_signal(void)
{
    start();
    signal(SIGURG, SIG_IGN);
    resumed(WORK_US);
    stop();
    CHECK(signal(SIGURG, SIG_DFL) == SIG_IGN);
}

/* Either signal would end the process, if a thread of ours took it. */
static void waits_for_signals(void)
{
    options.flags = STACKWEAVE_PAUSED;
    start();
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    CHECK(stackweave_resume(&error) == 0);
    CHECK(kill(getpid(), SIGUSR1) == 0 && kill(getpid(), SIGTERM) == 0);
    resumed(WORK_US);
    const struct timespec no_time = {0};
    CHECK(sigtimedwait(&all, NULL, &no_time) == SIGUSR1);
    CHECK(sigtimedwait(&all, NULL, &no_time) == SIGTERM);
    CHECK(sigtimedwait(&all, NULL, &no_time) < 0);
    stop();
}

static void *timed_worker(void *total_us)
{
    recorded(WORK_US / 2);
    *(atomic_long *)total_us += used_us();
    return NULL;
}

/* They block our signal and share one processor. Prints the milliseconds that they used. */
static void queues(void)
{
    options.mode = "cpu";
    start();
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    atomic_long total_us = 0;
    pthread_t workers[4];
    for (size_t i = 0; i < 4; i++)
        workers[i] = spawn(timed_worker, &total_us);
    for (size_t i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
    CHECK(stackweave_stop(&error) == 0);
    printf("%ld", (total_us + used_us()) / 1000);
}

static void forks(void)
{
    struct habits habits;
    note_habits(&habits);
    start();
    recorded(WORK_US);
    pid_t child = fork();
    if (!child) {
        CHECK(has_habits(&habits) && stackweave_stop(&error) == ESRCH);
        unrecorded(WORK_US / 4);
        options.path = "child.folded";
        start();
        in_child(WORK_US);
        stop();
        _exit(0);
    }
    reap(child);
    resumed(WORK_US);
    stop();
}

static void await_samples_on_disk(void)
{
    char stream[256];
    snprintf(stream, sizeof stream, "%s.weave", options.path);
    struct stat first, now;
    CHECK(stat(stream, &first) == 0);
    recorded(WORK_US);
    for (int growths = 0; growths < 2; first = now) {
        recorded(1000);
        CHECK(usleep(10000) == 0 && stat(stream, &now) == 0);
        growths += now.st_size > first.st_size;
    }
}

static void runs_exec(void)
{
    start();
    await_samples_on_disk();
    execlp("sh", "sh", "-c", "i=0; while [ $i -lt 9000 ]; do i=$((i+1)); done; echo done", NULL);
}

static void exits(void)
{
    start();
    recorded(WORK_US);
    exit(7);
}

static void *outlive(void *unused)
{
    recorded(WORK_US);
    printf("done");
    return unused;
}

static void ends_its_threads(void)
{
    start();
    spawn(outlive, NULL);
    pthread_exit(NULL);
}

static void drops_rights(void)
{
    CHECK(geteuid() != 0 || setuid(NOBODY) == 0);
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    options.path = NULL;
    options.format = "raw";
    options.fd = STDOUT_FILENO;
    threads();
    _exit(0); /* the leak checker would need ptrace */
}

static void *meddle(void *seed)
{
    unsigned state = (uintptr_t)seed;
    for (int turn = 0; turn < number; turn++) {
        int choice = rand_r(&state) % 8;
        int code = choice < 2    ? stackweave_start(&options, &error)
                   : choice == 2 ? stackweave_stop(&error)
                   : choice == 3 ? stackweave_pause(&error)
                   : choice == 4 ? stackweave_resume(&error)
                                 : stackweave_sample(&error);
        CHECK(code == 0 || code == (choice < 2 ? EALREADY : ESRCH));
        recorded(rand_r(&state) % 300);
    }
    return NULL;
}

static void crowd(void)
{
    pthread_t others[3];
    for (uintptr_t i = 0; i < 3; i++)
        others[i] = spawn(meddle, (void *)i);
    meddle((void *)3);
    for (size_t i = 0; i < 3; i++)
        pthread_join(others[i], NULL);
    stackweave_stop(NULL);
}

#define SCENE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }

static const struct {
    const char *name;
    void (*play)(void);
} scenes[] = {
    SCENE(plain),         SCENE(threads),           SCENE(pauses),       SCENE(calls),
    SCENE(mistakes),      SCENE(lost_folder),       SCENE(full_file),    SCENE(descriptor),
    SCENE(rounds),        SCENE(closes_all),        SCENE(has_handler),  SCENE(takes_over),
    SCENE(resets_signal), SCENE(waits_for_signals), SCENE(forks),        SCENE(runs_exec),
    SCENE(exits),         SCENE(ends_its_threads),  SCENE(drops_rights), SCENE(crowd),
    SCENE(queues),
};

int main(int count, char **words)
{
    CHECK(count >= 3);
    options.path = words[2];
    options.mode = "wall";
    number = count > 3 ? (int)strtol(words[3], NULL, 10) : 0;
    for (size_t i = 0; i < sizeof scenes / sizeof scenes[0]; i++) {
        if (strcmp(words[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
