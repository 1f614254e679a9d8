/* 64-bit Arm: see walk/registers.h for what each name means. */
#pragma once

#define SW_ARCHITECTURE_NAME "aarch64"
#define SW_ELF_MACHINE EM_AARCH64
#define SW_ELF_RELATIVE_RELOCATION R_AARCH64_RELATIVE

/* clang-format off */
#define SW_REGISTER_TABLE(ROW)                          \
    ROW(X19, 19, regs[19], regs[19], PERF_REG_ARM64_X19) \
    ROW(X20, 20, regs[20], regs[20], PERF_REG_ARM64_X20) \
    ROW(X21, 21, regs[21], regs[21], PERF_REG_ARM64_X21) \
    ROW(X22, 22, regs[22], regs[22], PERF_REG_ARM64_X22) \
    ROW(X23, 23, regs[23], regs[23], PERF_REG_ARM64_X23) \
    ROW(X24, 24, regs[24], regs[24], PERF_REG_ARM64_X24) \
    ROW(X25, 25, regs[25], regs[25], PERF_REG_ARM64_X25) \
    ROW(X26, 26, regs[26], regs[26], PERF_REG_ARM64_X26) \
    ROW(X27, 27, regs[27], regs[27], PERF_REG_ARM64_X27) \
    ROW(X28, 28, regs[28], regs[28], PERF_REG_ARM64_X28) \
    ROW(FP,  29, regs[29], regs[29], PERF_REG_ARM64_X29) \
    ROW(SP,  31, sp,       sp,       PERF_REG_ARM64_SP)  \
    ROW(PC,  32, pc,       pc,       PERF_REG_ARM64_PC)  \
    ROW(LR,  30, regs[30], regs[30], PERF_REG_ARM64_LR)
/* clang-format on */

typedef uint16_t sw_register_mask;

#define SW_LINK_REGISTER_BIT (1 << SW_REGISTER_LR)
#define SW_CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1) /* the rest may be a signature */
#define SW_RED_ZONE_SIZE 0
#define SW_CALL_SIZE_LIMIT 4
#define SW_JUMP_SIZE 4

#define SW_SYSTEM_CALL_CODE "\x01\x00\x00\xd4"
#define SW_SIGNAL_RETURN_CODE "\x68\x11\x80\xd2" SW_SYSTEM_CALL_CODE
#define SW_SIGNAL_CONTEXT_OFFSET 128

#define SW_STOP_KEEPS_CALL 0
#define SW_CALL_NUMBER(raw) (raw)->regs[8]
#define SW_CALL_RESULT(raw) (raw)->regs[0]
#define SW_CALL_ARGUMENTS(raw)                                                                     \
    (raw)->regs[0], (raw)->regs[1], (raw)->regs[2], (raw)->regs[3], (raw)->regs[4], (raw)->regs[5]
#define SW_OWN_PTHREAD(raw) 0

#define SW_MAY_BE_LEAVING_FAULT(saved) ((void)(saved), 0)

#define SW_PTHREAD_ALIGNMENT 16
#define SW_PTHREAD_TID 208
#define SW_PTHREAD_INNER_POINTER 784
#define SW_PTHREAD_INNER_TARGET 272
#define SW_MUSL_TIDS 32, 56

static inline long sw_system_call(long number, const long arguments[6])
{
    register long which __asm__("x8") = number;
    register long first __asm__("x0") = arguments[0];
    register long second __asm__("x1") = arguments[1];
    register long third __asm__("x2") = arguments[2];
    register long fourth __asm__("x3") = arguments[3];
    register long fifth __asm__("x4") = arguments[4];
    register long sixth __asm__("x5") = arguments[5];
    __asm__ volatile("svc 0"
                     : "+r"(first)
                     : "r"(which), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "memory");
    return first;
}

/* The hint is `bti c`, which older assemblers do not know by name. */
#define SW_PASS_REGISTERS_TO(function)                                                             \
    "hint 34\n"                                                                                    \
    "mov x9, sp\n"                                                                                 \
    "stp x19, x20, [sp, -112]!\n"                                                                  \
    ".cfi_def_cfa_offset 112\n"                                                                    \
    "stp x21, x22, [sp, 16]\n"                                                                     \
    "stp x23, x24, [sp, 32]\n"                                                                     \
    "stp x25, x26, [sp, 48]\n"                                                                     \
    "stp x27, x28, [sp, 64]\n"                                                                     \
    "stp x29, x9, [sp, 80]\n"                                                                      \
    "stp x30, x30, [sp, 96]\n"                                                                     \
    ".cfi_offset 30, -8\n"                                                                         \
    "mov x1, sp\n"                                                                                 \
    "bl " #function "\n"                                                                           \
    "ldr x30, [sp, 104]\n"                                                                         \
    ".cfi_restore 30\n"                                                                            \
    "add sp, sp, 112\n"                                                                            \
    ".cfi_def_cfa_offset 0\n"                                                                      \
    "ret\n"
