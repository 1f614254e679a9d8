/* The registers that unwinding follows, and all else that differs between architectures but for
 * their machine code. A stackweave reads programs of the architecture that it was built for.
 *
 * Each header in walk/arch defines these. Its macros need no other header until they are used.
 *
 * SW_ARCHITECTURE_NAME     as messages give it
 * SW_ELF_*                 its e_machine, and the type of a relocation that only adds the load bias
 * SW_REGISTER_TABLE        a row for each callee-saved register, then sp, pc and any that a call
 *                          changes: its name, DWARF number, member of mcontext_t, member of
 *                          struct user_regs_struct, and number in a perf sample
 * sw_register_mask         a type with a bit for each row
 * SW_LINK_REGISTER_BIT     of the register in which a call leaves its return address, or 0
 * SW_CODE_ADDRESS_MASK     the bits of a saved return address that are the address
 * SW_RED_ZONE_SIZE         bytes below sp that may still be needed
 * SW_CALL_SIZE_LIMIT       bytes of the longest call instruction
 * SW_JUMP_SIZE             bytes of a direct jump that goes far
 * SW_SYSTEM_CALL_CODE      the instruction that enters the kernel
 * SW_SIGNAL_RETURN_CODE    what a handler returns to, with the ucontext_t at sp plus
 *                          SW_SIGNAL_CONTEXT_OFFSET
 * SW_STOP_KEEPS_CALL       whether a stopped thread's registers say which call it was in
 * SW_CALL_NUMBER           that call, from a struct user_regs_struct; so too SW_CALL_RESULT and
 *                          SW_CALL_ARGUMENTS
 * SW_ARGUMENT_REGISTER     optional: a row of the table that holds the call's argument number
 *                          SW_ARGUMENT_NUMBER, and so is known of a sleeper
 * SW_OWN_PTHREAD           the thread's pthread_t, from the same; 0 where it is not there
 * SW_IS_LEAVING_CALL       optional: whether an mcontext_t is that of a system call's end
 * SW_MAY_BE_LEAVING_FAULT  the same for a page fault
 * SW_PTHREAD_*             in glibc's struct pthread: the thread's id, and an inner pointer
 * SW_MUSL_TIDS             the id's offset in musl 1.2, and before that
 * sw_system_call           makes one directly, and returns a negative errno value on failure
 * SW_PASS_REGISTERS_TO     the body of a function of one argument, which hands that on with an
 *                          array of its caller's registers, in the table's order */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A pointer or a size in the target's memory. Elsewhere they are held in a uint64_t. */
typedef uintptr_t sw_word;
typedef intptr_t sw_signed_word;

#if defined(__x86_64__)
#include "walk/arch/x86_64.h"
#elif defined(__aarch64__)
#include "walk/arch/aarch64.h"
#elif defined(__i386__)
#include "walk/arch/i386.h"
#else
#error "stackweave supports x86-64, aarch64 and i386"
#endif

#define SW_WORD_SIZE __SIZEOF_POINTER__
#define SW_BY_WORD(wide, narrow) (SW_WORD_SIZE == 8 ? (wide) : (narrow))

enum sw_register {
#define SW_NAME_REGISTER(name, ...) SW_REGISTER_##name,
    SW_REGISTER_TABLE(SW_NAME_REGISTER) SW_REGISTER_COUNT,
#undef SW_NAME_REGISTER
    SW_CALLEE_SAVED_COUNT = SW_REGISTER_SP,
};

enum {
    SW_ALL_REGISTERS = (1 << SW_REGISTER_COUNT) - 1,
    SW_SP_AND_PC = 1 << SW_REGISTER_SP | 1 << SW_REGISTER_PC,
    SW_LASTING_REGISTERS = (2 << SW_REGISTER_PC) - 1, /* that a caller can count on */
    SW_STACK_ALIGNMENT = 16,                          /* at a call */
};

struct sw_registers {
    uint64_t value[SW_REGISTER_COUNT];
    uint32_t known; /* a bit for each; of a sleeping thread, little but sp and pc is known */
};

static inline uint64_t sw_load_word(const uint8_t *bytes, size_t offset)
{
    sw_word word;
    __builtin_memcpy(&word, bytes + offset, sizeof word);
    return word;
}

static inline int64_t sw_word_signed(uint64_t word)
{
    return (sw_signed_word)word;
}
