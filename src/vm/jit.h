/* What more there is to ask of a VM that compiles its functions, and inlines them.
 *
 * Which functions a piece of compiled code is running depends on where in it the thread is. So
 * `copy` gives one frame for it, which `resolve` leaves without a function, and `unfold` replaces.
 */
#pragma once

#include "base/vector.h"
#include "binary/unwinder.h"
#include "vm/vm.h"

struct sw_vm_manner {
    bool is_compiled, is_inlined;
    /* If nonzero, this is the newest function of some compiled code, which is at this address: at
     * the current instruction, or in the call that it is making. */
    uint64_t code_address;
};

/* A stack as it is shown. All three are innermost first, and of one length. Zeroed, it is ready. */
struct sw_vm_unfolded {
    SW_VECTOR(struct sw_vm_frame) frames;
    SW_VECTOR(struct sw_vm_place) places;
    SW_VECTOR(struct sw_vm_manner) manners;
    size_t cut_at;
    bool lacks_inlined; /* the newest compiled code is at an unknown instruction */
};

/* What a C function of the VM's own binary says about the functions that it calls. */
enum sw_vm_activity {
    SW_ACTIVITY_LIBRARY,  /* nothing; it is worth showing */
    SW_ACTIVITY_PLUMBING, /* nothing; it is not */
    SW_ACTIVITY_PROGRAM,  /* they do the program's own work, whatever has called this one */
    SW_ACTIVITY_AWAITING, /* the GIL, which it polls for too often to be found asleep */
    SW_ACTIVITY_TRACING,
    SW_ACTIVITY_COMPILING,
    SW_ACTIVITY_BLACKHOLE, /* the way back from compiled code into the interpreter */
};

struct sw_vm_jit {
    /* `places` are those that `resolve` gave. */
    void (*unfold)(struct sw_vm *vm, const struct sw_raw_sample *sample,
                   const struct sw_vm_place *places, uint64_t now_ns, struct sw_vm_unfolded *shown);

    /* Unwinds a frame that is in no binary. Its caller's return address is still to be checked, and
     * after a wrong one it is asked again with the next `guess`, until it returns false. */
    bool (*leave)(const struct sw_raw_sample *sample, int guess, struct sw_native_frame *frame,
                  struct sw_registers *caller);

    enum sw_vm_activity (*activity)(struct sw_vm *vm, uint64_t address);
};
