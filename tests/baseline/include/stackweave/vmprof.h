/* The C interface of the first vmprof, of 2014, over stackweave/vm.h. A program that was written
 * for it builds with -I PREFIX/include/stackweave and -lstackweave.
 *
 * These functions cannot return a failure, so they report one on standard error. */
#ifndef VMPROF_VMPROF_H_
#define VMPROF_VMPROF_H_

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Runs in a signal handler. It gets the pointer that is stored at a loop frame's stack pointer plus
 * `sp_offset`, and returns the address that stands for the frame. */
typedef void *(*vmprof_get_virtual_ip_t)(void *);

/* The `func` that was set last, or NULL. */
extern void *vmprof_mainloop_func;

/* An innermost frame of `func` has not stored its pointer yet, and keeps its own address. */
void vmprof_set_mainloop(void *func, ptrdiff_t sp_offset, vmprof_get_virtual_ip_t get_virtual_ip);

/* May be called at any time, from the callback too. The file has no place for `end`. */
void vmprof_register_virtual_function(const char *name, void *start, void *end);

/* A period of -1 means 100 samples a second. vmprof_disable, or `exit`, writes a gperftools profile
 * to `filename`, and the names to `filename` plus ".sym". */
void vmprof_enable(const char *filename, long period_usec);
void vmprof_disable(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
