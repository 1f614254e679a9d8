/* The registers that unwinding follows on this architecture: the callee-saved ones, sp and pc. */
#pragma once

#include <stdint.h>

#ifndef __x86_64__
#error "stackweave supports x86-64 only"
#endif

enum sw_register {
    SW_REGISTER_RBX,
    SW_REGISTER_FP,
    SW_REGISTER_R12,
    SW_REGISTER_R13,
    SW_REGISTER_R14,
    SW_REGISTER_R15,
    SW_REGISTER_SP,
    SW_REGISTER_PC,
    SW_REGISTER_COUNT,
    SW_CALLEE_SAVED_COUNT = SW_REGISTER_SP,
};

enum {
    SW_ALL_REGISTERS = (1 << SW_REGISTER_COUNT) - 1,
    SW_SP_AND_PC = 1 << SW_REGISTER_SP | 1 << SW_REGISTER_PC,
    SW_RED_ZONE_SIZE = 128, /* bytes below sp that a function may still be using */
};

struct sw_registers {
    uint64_t value[SW_REGISTER_COUNT];
    uint32_t known; /* a bit for each; of a sleeping thread, only sp and pc are known */
};
