/* Tells stackweave of a virtual machine, so that its functions appear among the C frames.
 *
 * A VM gives each of its functions a virtual address: any number but 0. It names these, and says in
 * one of two ways which of them a thread is in. Any thread may call anything here, before or during
 * a recording, and what is set holds for later recordings and in forked children too.
 *
 * Callbacks run in a signal handler, on the thread that is sampled, at any instruction. They must
 * not lock, allocate or jump out. They may call the functions that are marked "Signal-safe".
 *
 * A function returns 0 or a positive errno value, unless it says otherwise. None changes errno. */
#ifndef STACKWEAVE_VM_H
#define STACKWEAVE_VM_H

#include "../stackweave.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The first way: a C function, the main loop, is called once for each of the VM's frames. */

/* Returns the virtual address that `argument` stands for, or 0 to leave the frame as it is. */
typedef uintptr_t stackweave_vm_identifier(void *argument, void *data);

/* Each frame of the function that starts at `loop` is replaced by one of the VM's. `identify` gets
 * the pointer that lies `sp_offset` bytes above that frame's stack pointer; if it is NULL, that
 * pointer is the virtual address. An innermost frame may not have stored it yet, and stays as it
 * is.
 *
 * This and stackweave_vm_set_lister replace what either has set before; a NULL `loop` or `list`
 * sets nothing in its place. `vm_name`, such as "Lua 5.4", is for reports. Both wait for callbacks
 * that are running. EBUSY: the change is made, but one has not returned after a second. */
STACKWEAVE_API int stackweave_vm_set_main_loop(const char *vm_name, const void *loop,
                                               ptrdiff_t sp_offset,
                                               stackweave_vm_identifier *identify, void *data);

/* The second way: the VM lists its frames. */

struct stackweave_vm_stack; /* lasts until the callback returns */

/* Calls stackweave_vm_add_frame for each frame of this thread, innermost first. */
typedef void stackweave_vm_lister(struct stackweave_vm_stack *stack, void *data);

STACKWEAVE_API int stackweave_vm_set_lister(const char *vm_name, stackweave_vm_lister *list,
                                            void *data);

/* `anchor` is the address of any local variable of the C function that runs the frame, or NULL if
 * that function runs the next older frame too. `line` is 0 if it is unknown.
 * ENOSPC: the stack is too deep, so stop. Signal-safe. */
STACKWEAVE_API int stackweave_vm_add_frame(struct stackweave_vm_stack *stack, uintptr_t function,
                                           int line, const void *anchor);

/* A memcpy for pointers that may be stale. EFAULT, where memcpy would crash. Signal-safe. */
STACKWEAVE_API int stackweave_vm_read(struct stackweave_vm_stack *stack, void *to, const void *from,
                                      size_t size);

/* Names, for either way. Texts are copied, up to 4,095 bytes of each; `file` may be NULL and `line`
 * 0. ENOMEM: all that was ever registered takes 256 MiB. EINVAL: a range of over 512 MiB. */

/* A sample has the name that its function had at the time. Signal-safe. */
STACKWEAVE_API int stackweave_vm_name_function(uintptr_t function, const char *name,
                                               const char *file, int line);

/* Returns 1 or 0. Signal-safe. */
STACKWEAVE_API int stackweave_vm_is_named(uintptr_t function);

/* Names machine code that was generated at run time, as a line of /tmp/perf-PID.map does. Where
 * ranges overlap, the latest holds. Such code should keep a frame pointer. Signal-safe. */
STACKWEAVE_API int stackweave_vm_name_code(const void *start, size_t size, const char *name,
                                           const char *file, int line);

/* Marks code as the VM's own, for good. In a stack that has any of the VM's functions, its frames
 * are shown only with --internals. A `size` of 0 means the C function that begins at `start`.
 * Signal-safe. */
STACKWEAVE_API int stackweave_vm_hide_code(const void *start, size_t size);

#ifdef __cplusplus
}
#endif

#endif
