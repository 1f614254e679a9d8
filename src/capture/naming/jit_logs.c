#include "capture/naming/jit_logs.h"

#include "base/clock.h"
#include "jitlog/join.h"

void sw_jit_logs_gather(struct sw_jit_logs *logs, struct sw_profile *profile)
{
    const struct sw_recorder_options *options = &logs->session->options;
    if (options->jit_pool && !logs->pool.shared)
        logs->pool = (struct sw_jit_pool){options->jit_pool, logs->session->start_ns,
                                          .only_pid = options->children ? 0 : options->pid};
    if (options->jit_pool)
        sw_jit_pool_drain(&logs->pool, profile);
    if (options->jitlog)
        sw_jit_files_read(&logs->files, profile, sw_now_ns() - logs->session->start_ns);
}

/* Only for files that some sample was in, since only those have been located. */
static void add_source(struct sw_profile *profile, size_t log, struct sw_source_lines *lines)
{
    if (!profile->jit_logs.items[log].bytes.count)
        return;
    struct sw_jit_forest forest = {0};
    sw_jit_read_log_of(profile, log, &forest);
    SW_VECTOR_EACH (place, &forest.places) {
        struct sw_frame frame = {
            .file = sw_strings_add(&profile->strings, sw_jit_text(&forest, place->file)),
            .line = (int32_t)place->line,
        };
        sw_source_lines_add(lines, profile, &frame);
    }
    sw_jit_forest_free(&forest);
}

static void explain_absence(const struct sw_profile *profile, bool launched,
                            struct sw_error *warning)
{
    bool saw_pypy = false;
    SW_VECTOR_EACH (process, &profile->processes)
        saw_pypy |= sw_process_is_pypy(profile, process);
    if (!saw_pypy && *sw_profile_runtime(profile))
        sw_fail(warning, "--jitlog has no effect on %s; only PyPy writes that log",
                sw_profile_runtime(profile));
    else if (saw_pypy && !launched)
        sw_fail(warning, "no JIT log was kept: PyPy's cannot be turned on from outside. Start it "
                         "with JITLOG=FILE and attach again, or have `record --jitlog` start it");
    else if (saw_pypy)
        sw_fail(warning, "no JIT log was kept: PyPy compiled nothing, or was started without "
                         "LD_PRELOAD, as another user, or by dlopen");
}

void sw_jit_logs_close(struct sw_jit_logs *logs, struct sw_profile *profile,
                       struct sw_source_lines *lines)
{
    struct sw_error *warning = &logs->session->warning;
    if (!logs->session->options.jitlog)
        return;
    logs->files.search_ns = 0;
    sw_jit_logs_gather(logs, profile);
    if (logs->pool.shared)
        sw_jit_pool_close(&logs->pool, profile);
    sw_jit_files_free(&logs->files);
    for (size_t i = 0; i < profile->jit_logs.count; i++) {
        if (logs->session->options.source)
            add_source(profile, i, lines);
        if (profile->jit_logs.items[i].is_cut)
            sw_session_warn(
                logs->session,
                "the JIT log of process %d is cut short, since it grew too fast or too large; "
                "code that was compiled later has no traces or lines",
                profile->jit_logs.items[i].pid);
    }
    if (!profile->jit_logs.count && !warning->message[0])
        explain_absence(profile, logs->session->options.launched, warning);
}
