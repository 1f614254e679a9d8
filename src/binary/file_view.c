#include "binary/file_view.h"

#include "base/alloc.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Guards are reused and never freed, so that the handler can walk them without a lock. */
struct sw_file_view_guard {
    _Atomic uintptr_t start, size;
    struct sw_file_view_guard *next, *next_unused;
};

/* A signal's action belongs to the whole process, so this state must too. */
static struct {
    pthread_mutex_t lock;
    struct sw_file_view_guard *_Atomic all;
    struct sw_file_view_guard *unused;
    struct sigaction previous;
    bool is_installed;
    size_t page_size, count; /* the second: of those in use */
} guards = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool replace_with_zeros(uintptr_t address)
{
    for (struct sw_file_view_guard *guard = guards.all; guard; guard = guard->next) {
        uintptr_t start = guard->start, size = guard->size;
        if (address - start >= size)
            continue;
        uintptr_t page = address & ~(guards.page_size - 1);
        return mmap((void *)page, start + size - page, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != MAP_FAILED;
    }
    return false;
}

/* A program that handles or ignores the signal goes on, so our handler has to stay in place. */
static void pass_on(int number, siginfo_t *info, void *context)
{
    const struct sigaction *own = &guards.previous;
    if (own->sa_handler == SIG_IGN && info->si_code <= 0) /* sent, and no fault */
        return;
    bool has_handler = own->sa_handler != SIG_DFL && own->sa_handler != SIG_IGN;
    if (has_handler && own->sa_flags & SA_SIGINFO) {
        own->sa_sigaction(number, info, context);
    } else if (has_handler && !(own->sa_flags & SA_RESETHAND)) {
        own->sa_handler(number);
    } else {
        sigaction(number, own, NULL);
        raise(number);
    }
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    bool mended = info->si_code == BUS_ADRERR && replace_with_zeros((uintptr_t)info->si_addr);
    errno = saved_errno;
    if (!mended)
        pass_on(number, info, context);
}

static void take_signal(void)
{
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    guards.page_size = (size_t)getpagesize();
    struct sigaction now;
    if (!guards.is_installed || (sigaction(SIGBUS, NULL, &now) == 0 && now.sa_handler == SIG_DFL))
        guards.is_installed = sigaction(SIGBUS, &action, &guards.previous) == 0;
}

/* A handler that has come in over ours may call it, so then ours stays where it is in the chain. */
static void return_signal(void)
{
    struct sigaction now;
    if (guards.is_installed && sigaction(SIGBUS, NULL, &now) == 0 &&
        now.sa_sigaction == on_bus_error)
        guards.is_installed = sigaction(SIGBUS, &guards.previous, NULL) != 0;
}

static struct sw_file_view_guard *add_guard(const void *start, size_t size)
{
    pthread_mutex_lock(&guards.lock);
    if (!guards.count++)
        take_signal();
    struct sw_file_view_guard *guard = guards.unused;
    if (guard) {
        guards.unused = guard->next_unused;
    } else {
        guard = SW_NEW(struct sw_file_view_guard);
        guard->next = guards.all;
        guards.all = guard;
    }
    guard->start = (uintptr_t)start;
    guard->size = size;
    pthread_mutex_unlock(&guards.lock);
    return guard;
}

static void remove_guard(struct sw_file_view_guard *guard)
{
    pthread_mutex_lock(&guards.lock);
    guard->size = 0;
    guard->next_unused = guards.unused;
    guards.unused = guard;
    if (!--guards.count)
        return_signal();
    pthread_mutex_unlock(&guards.lock);
}

void sw_file_view_forked(void)
{
    guards.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    guards.count = 0;
    return_signal();
}

/* The extra page ends any string that has lost its NUL since it was checked. */
static size_t padded(size_t size)
{
    return size + (size_t)getpagesize();
}

static bool map(struct sw_file_view *view, int fd, size_t size, struct sw_error *error)
{
    /* Anonymous memory is about to be filled, so its pages are fetched in one go. */
    int flags = MAP_PRIVATE | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS | MAP_POPULATE : 0);
    void *data = mmap(NULL, padded(size), PROT_READ | PROT_WRITE, flags, fd, 0);
    if (data == MAP_FAILED)
        return sw_fail_errno(error, "cannot map the file");
    *view = (struct sw_file_view){data, size, fd < 0 ? NULL : add_guard(data, padded(size))};
    return true;
}

bool sw_file_view_of_file(struct sw_file_view *view, int fd, struct sw_error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return sw_fail_errno(error, "cannot examine the file");
    if (!S_ISREG(status.st_mode))
        return sw_fail(error, "not a regular file");
    return map(view, fd, (size_t)status.st_size, error);
}

bool sw_file_view_of_zeros(struct sw_file_view *view, size_t size, struct sw_error *error)
{
    return map(view, -1, size, error);
}

bool sw_file_view_of_bytes(struct sw_file_view *view, const void *bytes, size_t size,
                           struct sw_error *error)
{
    if (!map(view, -1, size, error))
        return false;
    if (size)
        memcpy(view->data, bytes, size);
    return true;
}

void sw_file_view_release(const struct sw_file_view *view, uint64_t offset, uint64_t size)
{
    if (!view->guard || offset > view->size || size > view->size - offset)
        return;
    uint64_t mask = (uint64_t)getpagesize() - 1;
    uint64_t start = (offset + mask) & ~mask, end = (offset + size) & ~mask;
    if (start < end)
        madvise(view->data + start, end - start, MADV_DONTNEED);
}

void sw_file_view_close(struct sw_file_view *view)
{
    if (view->guard)
        remove_guard(view->guard);
    if (view->data)
        munmap(view->data, padded(view->size));
    *view = (struct sw_file_view){0};
}
