#include "api/own_recording.h"

#include "api/destination.h"
#include "capture/own_process.h"
#include "os/descriptors.h"
#include "tap/tap.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    SAMPLE_TRIES = 6
};

struct sw_own_recording {
    struct sw_settings settings;
    struct sw_own_process own_process;
    struct sw_board *board;
    pthread_t keeper;
    sigset_t program_mask;
    sem_t ready;
    bool has_started;
    atomic_bool has_ended; /* nobody answers the bell any more */

    /* The worker's, until it has ended. */
    struct sw_destination destination;
    char *stream_path;
    int stream_fd;
    struct sw_weave_writer *writer;
    bool succeeded;
    struct sw_error report;
};

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) < 0)
        ;
}

/* The output may be one of the program's descriptors, so the others are dropped only after it. */
static bool open_destination(struct sw_own_recording *recording)
{
    const struct sw_settings *settings = &recording->settings;
    struct sw_destination *destination = &recording->destination;
    bool is_apart = sw_descriptors_separate();
    SW_AUTO_FREE char *descriptor = sw_format_text("/dev/fd/%d", settings->fd);
    bool opened =
        sw_destination_open_for_library(destination, settings->path ? settings->path : descriptor,
                                        settings->format, &recording->report);
    if (is_apart)
        sw_descriptors_keep_only(destination->place.fd,
                                 destination->side ? destination->side->place.fd : -1);
    return opened;
}

static struct sw_recorder *begin(struct sw_own_recording *recording)
{
    if (!open_destination(recording))
        return NULL;
    recording->stream_fd = sw_destination_create_stream(
        &recording->destination, &recording->stream_path, &recording->writer, &recording->report);
    struct sw_recorder_options options = recording->settings.recorder;
    options.board = recording->board;
    options.own_process = &recording->own_process;
    struct sw_recorder *recorder =
        recording->writer ? sw_recorder_start(&options, recording->writer, &recording->report)
                          : NULL;
    if (!recorder && recording->stream_fd >= 0)
        unlink(recording->stream_path);
    return recorder;
}

static bool deliver(struct sw_own_recording *recording, struct sw_error *error)
{
    const struct sw_destination *destination = &recording->destination;
    struct sw_profile profile = {0};
    struct sw_error damage = {0};
    lseek(recording->stream_fd, 0, SEEK_SET);
    bool read =
        sw_destination_is_stream(destination) ||
        sw_weave_read(recording->stream_fd, destination->format->detail, &profile, &damage, error);
    if (read && damage.message[0])
        *error = damage;
    bool written = read && !damage.message[0] &&
                   sw_destination_deliver(destination, recording->stream_path, &profile,
                                          &recording->settings.filter, error);
    sw_profile_free(&profile);
    return written;
}

static void finish(struct sw_own_recording *recording, struct sw_recorder *recorder)
{
    struct sw_error error = {0};
    bool whole = sw_recorder_finish(recorder, &recording->report, &error) &&
                 sw_weave_writer_finish(recording->writer, &error);
    errno = error.code;
    if (!whole && errno && recording->destination.place.path)
        sw_destination_fail(&recording->destination, &error);
    recording->succeeded = whole && deliver(recording, &error);
    if (recording->succeeded)
        sw_destination_note_omission(&recording->destination, &recording->report);
    else
        sw_fail_with(&recording->report, error.code,
                     "%s\nWhat was recorded is kept in %s; `stackweave convert` reads it.",
                     error.message, recording->stream_path);
}

static void *work(void *argument)
{
    struct sw_own_recording *recording = argument;
    /* The program's locale might write numbers with commas. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    uselocale(plain);
    struct sw_recorder *recorder = begin(recording);
    if (recorder) {
        recording->has_started = true;
        sem_post(&recording->ready);
        sw_recorder_run(recorder);
        recording->has_ended = true;
        sem_post(&recording->own_process.answered);
        finish(recording, recorder);
    }
    sw_weave_writer_free(recording->writer);
    sw_auto_close(&recording->stream_fd);
    free(recording->stream_path);
    sw_destination_close(&recording->destination);
    uselocale(LC_GLOBAL_LOCALE);
    if (plain)
        freelocale(plain);
    return NULL;
}

/* When all the program's threads have ended, the C library calls `exit` on the last of ours. That
 * must be one that has the program's descriptors, or its buffered output would be lost. */
static void *keep(void *argument)
{
    struct sw_own_recording *recording = argument;
    prctl(PR_SET_NAME, SW_OWN_THREAD_NAME);
    pthread_t worker;
    errno = pthread_create(&worker, NULL, work, recording);
    if (errno)
        sw_fail_errno(&recording->report, "cannot start a thread");
    else
        pthread_join(worker, NULL);
    if (!recording->has_started)
        sem_post(&recording->ready);
    else if (recording->own_process.is_deserted)
        pthread_sigmask(SIG_SETMASK, &recording->program_mask, NULL);
    return NULL;
}

static bool start_threads(struct sw_own_recording *recording, struct sw_error *error)
{
    /* A SIGBUS that is blocked kills; see binary/file_view.h. */
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &recording->program_mask);
    int failure = pthread_create(&recording->keeper, NULL, keep, recording);
    pthread_sigmask(SIG_SETMASK, &recording->program_mask, NULL);
    errno = failure;
    if (failure)
        return sw_fail_errno(error, "cannot start a thread");
    wait_for(&recording->ready);
    if (recording->has_started)
        return true;
    pthread_join(recording->keeper, NULL);
    *error = recording->report;
    return false;
}

static void free_recording(struct sw_own_recording *recording)
{
    if (sw_tap_close())
        sw_board_unmap(recording->board);
    sem_destroy(&recording->ready);
    sem_destroy(&recording->own_process.bell);
    sem_destroy(&recording->own_process.answered);
    free(recording);
}

static bool open_board(struct sw_own_recording *recording, struct sw_error *error)
{
    const struct sw_recorder_options *options = &recording->settings.recorder;
    recording->board = sw_board_create_private(options->rate_hz, options->native);
    if (!recording->board)
        return sw_fail_errno(error, "cannot make the memory that samples pass through");
    recording->board->pauses = 1; /* so that the wait for our threads is in no sample */
    return sw_tap_open(recording->board, sigaction) || sw_fail_errno(error, "cannot handle SIGURG");
}

struct sw_own_recording *sw_own_recording_open(const struct sw_settings *settings,
                                               struct sw_error *error)
{
    struct sw_own_recording *recording = SW_NEW(struct sw_own_recording);
    recording->settings = *settings;
    recording->stream_fd = -1;
    sem_init(&recording->ready, 0, 0);
    sem_init(&recording->own_process.bell, 0, 0);
    sem_init(&recording->own_process.answered, 0, 0);
    if (!open_board(recording, error) || !start_threads(recording, error)) {
        free_recording(recording);
        return NULL;
    }
    sw_own_recording_set_paused(recording, settings->begins_paused);
    return recording;
}

void sw_own_recording_set_paused(struct sw_own_recording *recording, bool paused)
{
    if (paused == sw_board_is_paused(recording->board))
        return;
    recording->board->pauses++;
    if (!paused && recording->own_process.is_resting)
        sem_post(&recording->own_process.bell);
}

bool sw_own_recording_sample(struct sw_own_recording *recording,
                             const struct sw_registers *registers, struct sw_error *error)
{
    struct sw_own_process *own_process = &recording->own_process;
    for (int tries = 0; tries < SAMPLE_TRIES && !recording->has_ended; tries++) {
        sw_tap_sample_caller(registers);
        own_process->was_taken = false;
        own_process->caller = gettid();
        sem_post(&own_process->bell);
        wait_for(&own_process->answered);
        if (own_process->was_taken)
            return true;
    }
    if (recording->has_ended)
        return sw_fail(error, "the recording has broken off; stopping it tells why");
    return sw_fail_with(error, EAGAIN, "the stack of this thread could not be read");
}

bool sw_own_recording_close(struct sw_own_recording *recording, struct sw_error *report)
{
    sw_own_recording_set_paused(recording, true);
    recording->own_process.must_stop = true;
    sem_post(&recording->own_process.bell);
    if (!pthread_equal(recording->keeper, pthread_self()))
        pthread_join(recording->keeper, NULL);
    bool succeeded = recording->succeeded;
    *report = recording->report;
    free_recording(recording);
    return succeeded;
}
