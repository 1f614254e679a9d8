/* What the handler needs of Linux. System calls are made directly: the C library's would change
 * errno, and can be replaced by code that is not safe in a handler. */
#pragma once

#include "walk/registers.h"

#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

#define SW_SYSTEM_CALL(name, ...) sw_system_call(SYS_##name, (const long[6]){__VA_ARGS__})

/* Returns NULL on failure. */
static inline void *sw_map_directly(size_t size, long protection, long flags)
{
#ifdef SYS_mmap2
    long start = SW_SYSTEM_CALL(mmap2, 0, (long)size, protection, flags, -1);
#else
    long start = SW_SYSTEM_CALL(mmap, 0, (long)size, protection, flags, -1);
#endif
    return start < 0 && start > -4096 ? NULL : (void *)start;
}

static inline struct sw_registers sw_registers_of(const ucontext_t *context)
{
#define SW_SAVED_REGISTER(name, number, saved, ...) (sw_word) context->uc_mcontext.saved,
    return (struct sw_registers){{SW_REGISTER_TABLE(SW_SAVED_REGISTER)}, SW_ALL_REGISTERS};
}

static inline bool sw_may_be_leaving_fault(const ucontext_t *context)
{
    return SW_MAY_BE_LEAVING_FAULT(&context->uc_mcontext);
}

static inline bool sw_is_leaving_system_call(const ucontext_t *context)
{
#ifdef SW_IS_LEAVING_CALL
    return SW_IS_LEAVING_CALL(&context->uc_mcontext);
#else
    char code[sizeof SW_SYSTEM_CALL_CODE - 1] = {0};
    sw_word pc = (sw_word)sw_registers_of(context).value[SW_REGISTER_PC];
    struct iovec before = {(void *)(pc - sizeof code), sizeof code};
    struct iovec copy = {code, sizeof code};
    SW_SYSTEM_CALL(process_vm_readv, SW_SYSTEM_CALL(gettid, 0), (long)&copy, 1, (long)&before, 1);
    for (size_t i = 0; i < sizeof code; i++)
        if (code[i] != SW_SYSTEM_CALL_CODE[i])
            return false;
    return true;
#endif
}
