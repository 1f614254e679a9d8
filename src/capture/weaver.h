/* Turns a raw sample into one stack: each VM frame goes where the C frame that runs it is. */
#pragma once

#include "capture/process.h"
#include "capture/unwinding.h"

enum {
    SW_VM_DEPTH_LIMIT = 16384
};

/* A zeroed one is ready. Its buffers serve every sample in turn. */
struct sw_weaver {
    sw_places places; /* the result, outermost first */
    bool awaits_lock; /* its C frames show that the thread is waiting for the GIL */
    struct sw_unwinding unwinding;
    SW_VECTOR(struct sw_vm_place) vm_places;
    struct sw_vm_unfolded unfolded; /* used in place of the sample's frames, for a VM with a JIT */
    SW_VECTOR(size_t) hosts;        /* for each VM frame, the C frame that it follows */
};

/* Returns false if the code that the sample refers to has changed since; take it again then. */
bool sw_weaver_run(struct sw_weaver *weaver, struct sw_process *process,
                   const struct sw_raw_sample *sample);

void sw_weaver_free(struct sw_weaver *weaver);
