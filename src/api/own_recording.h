/* One recording of this process, from opening its output to writing it.
 *
 * All the work is done on threads of ours, which block the program's signals and have their own
 * descriptors and locale. The caller makes one call at a time. */
#pragma once

#include "api/settings.h"
#include "walk/registers.h"

struct sw_own_recording;

/* Returns once samples are being taken, or NULL. */
struct sw_own_recording *sw_own_recording_open(const struct sw_settings *settings,
                                               struct sw_error *error);

void sw_own_recording_set_paused(struct sw_own_recording *recording, bool paused);

/* The registers are of a frame of the calling thread. */
bool sw_own_recording_sample(struct sw_own_recording *recording,
                             const struct sw_registers *registers, struct sw_error *error);

/* Writes the output and frees the recording. After a success, `report` may hold a warning. */
bool sw_own_recording_close(struct sw_own_recording *recording, struct sw_error *report);
