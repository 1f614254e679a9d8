#include "capture/recorder.h"

#include "base/clock.h"
#include "bpf/loader.h"
#include "capture/sampler.h"
#include "os/descriptors.h"
#include "tap/board.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

struct sw_recorder {
    struct sw_sampler sampler;
    struct sw_scribe *scribe;
    pthread_t thread;
    bool has_thread;
    int done_fd;
    uint32_t asked_rate_hz;
};

static void *run(void *argument)
{
    struct sw_recorder *recorder = argument;
    struct sw_sampler *sampler = &recorder->sampler;
    if ((sampler->session.options.agent ? sw_agent_loop_run : sw_sampler_run)(sampler,
                                                                              recorder->scribe))
        eventfd_write(recorder->done_fd, 1);
    return NULL;
}

void sw_recorder_run(struct sw_recorder *recorder)
{
    run(recorder);
}

void sw_recorder_resume(struct sw_recorder *recorder)
{
    if (recorder->has_thread)
        return;
    recorder->sampler.must_return = false;
    errno = pthread_create(&recorder->thread, NULL, run, recorder);
    recorder->has_thread = !errno;
    if (!recorder->has_thread) {
        sw_fail_errno(&recorder->sampler.session.warning, "cannot start the sampling thread");
        eventfd_write(recorder->done_fd, 1);
    }
}

void sw_recorder_renew(struct sw_recorder *recorder)
{
    recorder->sampler.agent_loop.must_renew = true;
}

void sw_recorder_suspend(struct sw_recorder *recorder)
{
    recorder->sampler.must_return = true;
    if (recorder->has_thread)
        pthread_join(recorder->thread, NULL);
    recorder->has_thread = false;
}

/* Each thread of the target is watched through up to six descriptors. Growing the table of them
 * stalls every thread of ours for milliseconds, unless it is done before they exist. */
static void grow_descriptor_table(int some_fd)
{
    enum {
        EXPECTED_DESCRIPTORS = 8192
    };
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return;
    int high =
        fcntl(some_fd, F_DUPFD_CLOEXEC, SW_MIN(limit.rlim_cur - 1, EXPECTED_DESCRIPTORS - 1));
    sw_auto_close(&high);
}

static void free_recorder(struct sw_recorder *recorder)
{
    sw_batch_free(&recorder->sampler.session.batch);
    sw_sentinel_end(&recorder->sampler.session.sentinel);
    sw_bpf_close(recorder->sampler.session.bpf);
    sw_auto_close(&recorder->done_fd);
    free(recorder);
}

struct sw_recorder *sw_recorder_start(const struct sw_recorder_options *options,
                                      struct sw_weave_writer *writer, struct sw_error *error)
{
    if (!sw_descriptors_make_room(!options->own_process, error))
        return NULL;
    int done_fd = eventfd(0, EFD_CLOEXEC);
    if (done_fd < 0) {
        sw_fail_errno(error, "cannot start recording");
        return NULL;
    }
    grow_descriptor_table(done_fd);
    struct sw_recorder *recorder = SW_NEW(struct sw_recorder);
    recorder->done_fd = done_fd;
    recorder->asked_rate_hz = options->rate_hz;
    const struct sw_engine *engine =
        sw_engine_choose(options, &recorder->sampler.session.bpf, error);
    bool is_for_any = options->agent && !options->pid;
    if (!engine || (!is_for_any && !engine->check(options->pid, error))) {
        free_recorder(recorder);
        return NULL;
    }
    if (engine->stops_threads)
        sw_sentinel_start(&recorder->sampler.session.sentinel);
    if (sw_sampler_open(&recorder->sampler, options, engine, error))
        recorder->scribe = sw_scribe_start(&recorder->sampler.session, engine->name, writer, error);
    if (!recorder->scribe) {
        sw_sampler_close(&recorder->sampler);
        free_recorder(recorder);
        return NULL;
    }
    if (!options->own_process)
        sw_recorder_resume(recorder);
    return recorder;
}

int sw_recorder_done_fd(const struct sw_recorder *recorder)
{
    return recorder->done_fd;
}

struct sw_recorder_progress sw_recorder_progress(struct sw_recorder *recorder)
{
    return (struct sw_recorder_progress){sw_now_ns() - recorder->sampler.schedule.start_ns,
                                         recorder->sampler.session.samples};
}

static void explain_lack_of_vm(struct sw_session *session)
{
    const struct sw_recorder_options *options = &session->options;
    if (options->own_process && !options->native)
        sw_session_warn(session,
                        "no interpreter was found in this process, and C frames were left out");
    if (!options->own_process && !options->agent)
        sw_session_warn(session, "the program is not Python%s; record the command that runs Python",
                        options->children ? ", and no child of it was seen to be"
                                          : ", and its children were not followed");
}

bool sw_recorder_finish(struct sw_recorder *recorder, struct sw_error *warning,
                        struct sw_error *error)
{
    struct sw_session *session = &recorder->sampler.session;
    sw_recorder_suspend(recorder);
    if (session->options.board)
        session->options.board->is_closed = true;
    if (session->options.agent)
        sw_agent_loop_end(&recorder->sampler);
    sw_sampler_close(&recorder->sampler);
    bool written = sw_scribe_finish(recorder->scribe, &session->batch, error);
    if (!session->saw_vm)
        explain_lack_of_vm(session);
    const struct sw_engine *engine = recorder->sampler.engine;
    if (engine->highest_rate_hz && recorder->asked_rate_hz > engine->highest_rate_hz)
        sw_session_warn_too(
            session,
            "the %s engine cannot sample at %u Hz, so it was set to its highest rate, %u Hz",
            engine->name, recorder->asked_rate_hz, engine->highest_rate_hz);
    *warning = session->warning;
    free_recorder(recorder);
    return written;
}
