/* libstackweave-tap.so, which `record --engine signal` preloads: it seats every thread of every
 * program that inherits it, and does nothing where there is no board. */
#include "preload/interposing.h"
#include "tap/registry.h"
#include "tap/tap.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef int create_function(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
typedef int wait_function(const sigset_t *, siginfo_t *, const struct timespec *);

static struct sw_board *board; /* NULL unless the handler is in place */
static pthread_key_t seated;
static uid_t first_user;
static void *_Atomic next_setuid, *_Atomic next_setreuid, *_Atomic next_setresuid;

static sw_sigaction_function *next_sigaction(void)
{
    static void *_Atomic known;
    return (sw_sigaction_function *)sw_next_function("sigaction", &known);
}

static sighandler_t (*next_signal(void))(int, sighandler_t)
{
    static void *_Atomic known;
    return (sighandler_t(*)(int, sighandler_t))sw_next_function("signal", &known);
}

static wait_function *next_sigtimedwait(void)
{
    static void *_Atomic known;
    return (wait_function *)sw_next_function("sigtimedwait", &known);
}

/* Ours can only have been pending before the call, since a thread that waits uses no processor. So
 * the timeout is still whole. */
static int await_signal(const sigset_t *set, siginfo_t *found, const struct timespec *timeout)
{
    siginfo_t signal;
    int number;
    do
        number = next_sigtimedwait()(set, &signal, timeout);
    while (number > 0 && board && sw_tap_owns_signal(&signal));
    if (number > 0 && found)
        *found = signal;
    return number;
}

static void sit_down(void)
{
    if (sw_tap_seat(gettid(), true))
        pthread_setspecific(seated, &seated);
}

static void stand_up(void *unused)
{
    (void)unused;
    sw_tap_unseat(gettid());
}

/* Puts blank pages in the board's place, where a thread that is just sitting down does no harm. */
static void blank_board(void)
{
    (void)mmap(board, sizeof *board, PROT_READ | PROT_WRITE,
               MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

/* The board shows other processes' memory, which is not for one that has given up its user. */
static int after_change_of_user(int result)
{
    if (result == 0 && getuid() != first_user && sw_tap_is_open() && sw_tap_withdraw())
        blank_board();
    return result;
}

static void after_fork(void)
{
    int saved = errno;
    bool goes_on = sw_board_shares_ids(board);
    sw_tap_forked(goes_on);
    if (!goes_on)
        blank_board();
    sit_down();
    errno = saved;
}

__attribute__((constructor)) static void begin(void)
{
    int saved = errno;
    next_signal(); /* which may be called in a handler, where dlsym may not */
    next_sigtimedwait();
    sw_next_function("setuid", &next_setuid);
    sw_next_function("setreuid", &next_setreuid);
    sw_next_function("setresuid", &next_setresuid);
    first_user = getuid();
    sw_sigaction_function *set_action = next_sigaction();
    const char *path = secure_getenv(SW_BOARD_VARIABLE);
    struct sw_board *found = path ? sw_board_open(path) : NULL;
    if (found && pthread_key_create(&seated, stand_up) == 0 && sw_tap_open(found, set_action)) {
        board = found;
        sw_at_fork(NULL, after_fork);
        sit_down();
    }
    errno = saved;
}

SW_EXPORTED sw_registry_adopter stackweave_tap_adopt;

bool stackweave_tap_adopt(uint64_t version, struct sw_registry *registry)
{
    if (version == SW_REGISTRY_VERSION)
        sw_registry_in_use = registry;
    return board && version == SW_REGISTRY_VERSION;
}

struct errand {
    void *(*run)(void *);
    void *argument;
};

/* Ends in a tail call, so that it is in no stack. */
static void *begin_thread(void *argument)
{
    struct errand errand = *(struct errand *)argument;
    free(argument);
    sit_down();
    return errand.run(errand.argument);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved
SW_EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*run)(void *), void *argument)
{
    static void *_Atomic known;
    create_function *create = (create_function *)sw_next_function("pthread_create", &known);
    struct errand *errand = board ? malloc(sizeof *errand) : NULL;
    if (!errand)
        return create(thread, attributes, run, argument);
    *errand = (struct errand){run, argument};
    int failure = create(thread, attributes, begin_thread, errand);
    if (failure)
        free(errand);
    return failure;
}

SW_EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    /* The child of a vfork would change its parent's record of the action. */
    if (board && number == SW_TAP_SIGNAL && sw_tap_is_ours())
        return sw_tap_exchange_action(action, old);
    return next_sigaction()(number, action, old);
}

SW_EXPORTED sighandler_t signal(int number, sighandler_t handler)
{
    if (!board || number != SW_TAP_SIGNAL || handler == SIG_ERR)
        return next_signal()(number, handler);
    struct sigaction old;
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    return sigaction(number, &action, &old) < 0 ? SIG_ERR : old.sa_handler;
}

SW_EXPORTED int setuid(uid_t user)
{
    __typeof__(&setuid) change = sw_next_function("setuid", &next_setuid);
    return after_change_of_user(change(user));
}

SW_EXPORTED int setreuid(uid_t real, uid_t effective)
{
    __typeof__(&setreuid) change = sw_next_function("setreuid", &next_setreuid);
    return after_change_of_user(change(real, effective));
}

SW_EXPORTED int setresuid(uid_t real, uid_t effective, uid_t saved)
{
    __typeof__(&setresuid) change = sw_next_function("setresuid", &next_setresuid);
    return after_change_of_user(change(real, effective, saved));
}

/* A program that waits for every signal commonly shuts down at the first. */
SW_EXPORTED int sigtimedwait(const sigset_t *set, siginfo_t *found, const struct timespec *timeout)
{
    return await_signal(set, found, timeout);
}

SW_EXPORTED int sigwaitinfo(const sigset_t *set, siginfo_t *found)
{
    return await_signal(set, found, NULL);
}

SW_EXPORTED int sigwait(const sigset_t *set, int *found)
{
    int number;
    do
        number = await_signal(set, NULL, NULL);
    while (number < 0 && errno == EINTR);
    if (number < 0)
        return errno;
    *found = number;
    return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
