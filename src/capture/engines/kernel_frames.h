/* Turns the kernel's return addresses into places, under a sample's other frames.
 *
 * The addresses go no further: they would give away where the kernel is loaded. */
#pragma once

#include "base/cursor.h"
#include "capture/session.h"

/* A zeroed one is ready. It must not outlast the session's tags. */
struct sw_kernel_frames {
    struct sw_map index; /* by address: one more than its number in `places` */
    sw_places places;
};

/* `addresses` are 64-bit words, innermost first. */
void sw_kernel_frames_add(struct sw_kernel_frames *known, struct sw_session *session,
                          struct sw_bytes addresses, sw_places *places);

void sw_kernel_frames_free(struct sw_kernel_frames *known);
