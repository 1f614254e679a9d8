/* The public functions that steer this process's one recording, and what fork and exit do to it. */
#include "api/profiler.h"

#include "api/outcome.h"
#include "api/own_recording.h"
#include "binary/file_view.h"
#include "capture/engines/handler_tables.h"
#include "tap/tap.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

/* It tells of a thread that already holds it, as when a signal's handler calls `exit`. */
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static struct sw_own_recording *recording;

typedef bool operation(const void *argument, struct sw_error *report);

static int perform(operation *operate, const void *argument, struct stackweave_error *outcome)
{
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct sw_error report;
    report.message[0] = report.code = 0;
    bool succeeded = false;
    if (pthread_mutex_lock(&lock) == 0) {
        succeeded = operate(argument, &report);
        pthread_mutex_unlock(&lock);
    } else {
        sw_fail_with(&report, EDEADLK, "this thread is already in a call of stackweave");
    }
    int code = sw_outcome(succeeded, &report, outcome);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return code;
}

/* A child that was made without the C library's `fork` still has its parent's pointer. */
static bool is_running(struct sw_error *error)
{
    return (recording && sw_tap_is_ours()) || sw_fail_with(error, ESRCH, "no recording is running");
}

/* Our threads are not in the child, and what they were changing cannot be freed. */
static void after_fork(void)
{
    int saved_errno = errno;
    lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    recording = NULL;
    sw_tap_forked(false);
    sw_file_view_forked();
    errno = saved_errno;
}

__attribute__((constructor)) static void load(void)
{
    pthread_atfork(NULL, NULL, after_fork);
}

static bool begin(const void *settings, struct sw_error *error)
{
    if (is_running(NULL))
        return sw_fail_with(error, EALREADY, "a recording is already running; stop it first");
    sw_handler_tables_prepare();
    recording = sw_own_recording_open(settings, error);
    return recording != NULL;
}

static bool start(const void *options, struct sw_error *error)
{
    struct sw_settings settings;
    return sw_settings_read(options, &settings, error) && begin(&settings, error);
}

static bool stop(const void *unused, struct sw_error *report)
{
    (void)unused;
    if (!is_running(report))
        return false;
    bool written = sw_own_recording_close(recording, report);
    recording = NULL;
    return written;
}

static bool set_paused(const void *paused, struct sw_error *error)
{
    if (!is_running(error))
        return false;
    sw_own_recording_set_paused(recording, *(const bool *)paused);
    return true;
}

static bool sample(const void *registers, struct sw_error *error)
{
    return is_running(error) && sw_own_recording_sample(recording, registers, error);
}

int stackweave_start(const struct stackweave_options *options, struct stackweave_error *error)
{
    return perform(start, options, error);
}

int sw_profiler_start(const struct sw_settings *settings, struct stackweave_error *outcome)
{
    return perform(begin, settings, outcome);
}

int stackweave_stop(struct stackweave_error *error)
{
    return perform(stop, NULL, error);
}

int stackweave_pause(struct stackweave_error *error)
{
    return perform(set_paused, &(bool){true}, error);
}

int stackweave_resume(struct stackweave_error *error)
{
    return perform(set_paused, &(bool){false}, error);
}

/* At `exit`, and at `dlclose` of a plug-in that has the static library in it. */
__attribute__((destructor)) static void unload(void)
{
    perform(stop, NULL, NULL);
}

__attribute__((used)) int sw_sample_from(struct stackweave_error *error, const sw_word *saved);

int sw_sample_from(struct stackweave_error *error, const sw_word *saved)
{
    struct sw_registers registers = {.known = SW_LASTING_REGISTERS};
    for (size_t i = 0; i < SW_REGISTER_COUNT; i++)
        registers.value[i] = saved[i];
    registers.value[SW_REGISTER_PC]--; /* into the call, and so on its line */
    return perform(sample, &registers, error);
}

/* C cannot tell what the caller had in its registers. */
/* clang-format off */
__asm__(".pushsection .text\n"
        ".globl stackweave_sample\n"
        ".type stackweave_sample, %function\n"
        ".balign 16\n"
        "stackweave_sample:\n"
        ".cfi_startproc\n"
        SW_PASS_REGISTERS_TO(sw_sample_from)
        ".cfi_endproc\n"
        ".size stackweave_sample, . - stackweave_sample\n"
        ".popsection\n");
/* clang-format on */
