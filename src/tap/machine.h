/* What the handler needs of x86-64 Linux. System calls are made directly: the C library's would
 * change errno, and can be replaced by code that is not safe in a handler. */
#pragma once

#include "walk/registers.h"

#include <stdbool.h>
#include <sys/syscall.h>
#include <ucontext.h>

/* Returns a negative errno value on failure. */
static inline long sw_system_call(long number, const long arguments[6])
{
    register long fourth __asm__("r10") = arguments[3];
    register long fifth __asm__("r8") = arguments[4];
    register long sixth __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

#define SW_SYSTEM_CALL(name, ...) sw_system_call(SYS_##name, (const long[6]){__VA_ARGS__})

static inline struct sw_registers sw_registers_of(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    return (struct sw_registers){{saved[REG_RBX], saved[REG_RBP], saved[REG_R12], saved[REG_R13],
                                  saved[REG_R14], saved[REG_R15], saved[REG_RSP], saved[REG_RIP]},
                                 SW_ALL_REGISTERS};
}

/* The processor sets its resume flag at a fault, and also in the middle of a string instruction. */
static inline bool sw_may_be_leaving_fault(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_EFL] & 1 << 16;
}

/* The syscall instruction leaves the return address in rcx. */
static inline bool sw_is_leaving_system_call(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    return saved[REG_RCX] == saved[REG_RIP];
}
