/* Samples a sleeping thread, C frames and all, with no stop and no signal. */
#pragma once

#include "capture/intake.h"

/* All that /proc tells of them. */
static inline struct sw_registers sw_sleeper_registers(const struct sw_sleep *sleep)
{
    struct sw_registers registers = {{[SW_REGISTER_SP] = sleep->sp, [SW_REGISTER_PC] = sleep->pc},
                                     SW_SP_AND_PC};
#ifdef SW_ARGUMENT_REGISTER
    registers.value[SW_ARGUMENT_REGISTER] = sleep->call.arguments[SW_ARGUMENT_NUMBER];
    registers.known |= sleep->call.number < 0 ? 0 : 1U << SW_ARGUMENT_REGISTER;
#endif
    return registers;
}

/* Looks at the thread, and records it if it is asleep; unless it has not run since the last time,
 * so that its open span is still right. Returns what it found. */
enum sw_task_state sw_sleeper_sample(struct sw_intake *intake, struct sw_thread *thread);
