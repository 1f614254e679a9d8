#include "cli/watch.h"

#include "cli/messages.h"
#include "cli/preload.h"

bool sw_watch_start(struct sw_watch *watch, struct sw_recorder_options *options,
                    char *const *command, struct sw_held_output *held,
                    struct sw_weave_writer *writer, struct sw_error *error)
{
    watch->launched = options->launched;
    if (sw_engine_needs_board(options->engine) && !watch->launched)
        return sw_fail(error, "the signal engine has to be loaded into a program as it starts; "
                              "give a command in place of -p, or use another engine");
    if (sw_engine_needs_board(options->engine) && !sw_preload_prepare(options, error))
        return false;
    if (options->jitlog && watch->launched && !sw_preload_jitlog(options, error))
        return false;
    if (watch->launched) {
        if (!sw_launch_prepare(&watch->launch, command, held, &watch->signals, error))
            return false;
        options->pid = watch->launch.pid;
    }
    watch->recorder = sw_recorder_start(options, writer, error);
    if (watch->launched && watch->recorder)
        sw_launch_release(&watch->launch);
    else if (watch->launched)
        sw_launch_cancel(&watch->launch);
    return watch->recorder != NULL;
}

bool sw_watch_pass_on(const struct sw_watch *watch, int signal)
{
    return watch->launched && sw_launch_pass_on(&watch->launch, signal);
}

void sw_watch_obey_stop(struct sw_watch *watch)
{
    sw_recorder_suspend(watch->recorder);
    sw_signals_obey_stop(&watch->signals);
    sw_recorder_resume(watch->recorder);
}

bool sw_watch_failed_to_launch(const struct sw_watch *watch, struct sw_error *error)
{
    return watch->launched && sw_launch_failed(&watch->launch, error);
}

int sw_watch_wait(struct sw_watch *watch, const char *occasion)
{
    if (!watch->launched)
        return SW_EXIT_SUCCESS;
    sw_held_output_relay(watch->launch.held);
    if (occasion && sw_launch_is_running(&watch->launch))
        sw_say("%s; waiting for %s (process %d) to end", occasion, watch->launch.program,
               watch->launch.pid);
    return sw_launch_wait(&watch->launch, &watch->signals);
}
