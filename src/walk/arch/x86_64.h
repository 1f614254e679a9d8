/* x86-64: see walk/registers.h for what each name means. */
#pragma once

#define SW_ARCHITECTURE_NAME "x86-64"
#define SW_ELF_MACHINE EM_X86_64
#define SW_ELF_RELATIVE_RELOCATION R_X86_64_RELATIVE

/* clang-format off */
#define SW_REGISTER_TABLE(ROW)                       \
    ROW(RBX, 3,  gregs[REG_RBX], rbx, PERF_REG_X86_BX)  \
    ROW(FP,  6,  gregs[REG_RBP], rbp, PERF_REG_X86_BP)  \
    ROW(R12, 12, gregs[REG_R12], r12, PERF_REG_X86_R12) \
    ROW(R13, 13, gregs[REG_R13], r13, PERF_REG_X86_R13) \
    ROW(R14, 14, gregs[REG_R14], r14, PERF_REG_X86_R14) \
    ROW(R15, 15, gregs[REG_R15], r15, PERF_REG_X86_R15) \
    ROW(SP,  7,  gregs[REG_RSP], rsp, PERF_REG_X86_SP)  \
    ROW(PC,  16, gregs[REG_RIP], rip, PERF_REG_X86_IP)  \
    /* vfork keeps its return address here, while its child uses the stack. */ \
    ROW(RDI, 5,  gregs[REG_RDI], rdi, PERF_REG_X86_DI)
/* clang-format on */

typedef uint16_t sw_register_mask;

#define SW_LINK_REGISTER_BIT 0
#define SW_CODE_ADDRESS_MASK UINT64_MAX
#define SW_RED_ZONE_SIZE 128
#define SW_CALL_SIZE_LIMIT 7
#define SW_JUMP_SIZE 5

#define SW_SYSTEM_CALL_CODE "\x0f\x05"
#define SW_SIGNAL_RETURN_CODE "\x48\xc7\xc0\x0f\x00\x00\x00" SW_SYSTEM_CALL_CODE
#define SW_SIGNAL_CONTEXT_OFFSET 0

#define SW_STOP_KEEPS_CALL 1
#define SW_CALL_NUMBER(raw) (raw)->orig_rax
#define SW_CALL_RESULT(raw) (raw)->rax
#define SW_CALL_ARGUMENTS(raw) (raw)->rdi, (raw)->rsi, (raw)->rdx, (raw)->r10, (raw)->r8, (raw)->r9
#define SW_ARGUMENT_REGISTER SW_REGISTER_RDI
#define SW_ARGUMENT_NUMBER 0
#define SW_OWN_PTHREAD(raw) (raw)->fs_base

/* The syscall instruction leaves the return address in rcx. The processor sets its resume flag at a
 * fault, and also in the middle of a string instruction. */
#define SW_IS_LEAVING_CALL(saved) ((saved)->gregs[REG_RCX] == (saved)->gregs[REG_RIP])
#define SW_MAY_BE_LEAVING_FAULT(saved) ((saved)->gregs[REG_EFL] & 1 << 16)

#define SW_PTHREAD_ALIGNMENT 64
#define SW_PTHREAD_TID 720
#define SW_PTHREAD_INNER_POINTER 0
#define SW_PTHREAD_INNER_TARGET 0
#define SW_MUSL_TIDS 48, 56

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

/* The first push stands in for rdi, and aligns the stack. */
#define SW_PASS_REGISTERS_TO(function)                                                             \
    "endbr64\n"                                                                                    \
    "lea 8(%rsp), %rax\n"                                                                          \
    "mov (%rsp), %rcx\n"                                                                           \
    ".irp name, rcx, rcx, rax, r15, r14, r13, r12, rbp, rbx\n"                                     \
    "push %\\name\n"                                                                               \
    ".cfi_adjust_cfa_offset 8\n"                                                                   \
    ".endr\n"                                                                                      \
    "mov %rsp, %rsi\n"                                                                             \
    "call " #function "\n"                                                                         \
    "add $72, %rsp\n"                                                                              \
    ".cfi_adjust_cfa_offset -72\n"                                                                 \
    "ret\n"
