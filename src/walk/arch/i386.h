/* 32-bit x86: see walk/registers.h for what each name means. */
#pragma once

#define SW_ARCHITECTURE_NAME "i386"
#define SW_ELF_MACHINE EM_386
#define SW_ELF_RELATIVE_RELOCATION R_386_RELATIVE

/* clang-format off */
#define SW_REGISTER_TABLE(ROW)                       \
    ROW(EBX, 3, gregs[REG_EBX], ebx, PERF_REG_X86_BX) \
    ROW(FP,  5, gregs[REG_EBP], ebp, PERF_REG_X86_BP) \
    ROW(ESI, 6, gregs[REG_ESI], esi, PERF_REG_X86_SI) \
    ROW(EDI, 7, gregs[REG_EDI], edi, PERF_REG_X86_DI) \
    ROW(SP,  4, gregs[REG_ESP], esp, PERF_REG_X86_SP) \
    ROW(PC,  8, gregs[REG_EIP], eip, PERF_REG_X86_IP) \
    /* A function that realigns its stack has its CFA here, in its first and last instructions; */ \
    /* and vfork its return address. */ \
    ROW(ECX, 1, gregs[REG_ECX], ecx, PERF_REG_X86_CX)
/* clang-format on */

typedef uint8_t sw_register_mask;

#define SW_LINK_REGISTER_BIT 0
#define SW_CODE_ADDRESS_MASK UINT64_MAX
#define SW_RED_ZONE_SIZE 32 /* none by the ABI, but rules still name registers that were popped */
#define SW_CALL_SIZE_LIMIT 7
#define SW_JUMP_SIZE 5

#define SW_SYSTEM_CALL_CODE "\xcd\x80"
#define SW_SIGNAL_RETURN_CODE "\xb8\xad\x00\x00\x00" SW_SYSTEM_CALL_CODE
#define SW_SIGNAL_CONTEXT_OFFSET 140

#define SW_STOP_KEEPS_CALL 1
#define SW_CALL_NUMBER(raw) (raw)->orig_eax
#define SW_CALL_RESULT(raw) (raw)->eax
#define SW_CALL_ARGUMENTS(raw)                                                                     \
    (sw_word)(raw)->ebx, (sw_word)(raw)->ecx, (sw_word)(raw)->edx, (sw_word)(raw)->esi,            \
        (sw_word)(raw)->edi, (sw_word)(raw)->ebp
#define SW_ARGUMENT_REGISTER SW_REGISTER_ECX
#define SW_ARGUMENT_NUMBER 1
#define SW_OWN_PTHREAD(raw) 0

#define SW_MAY_BE_LEAVING_FAULT(saved) ((saved)->gregs[REG_EFL] & 1 << 16)

#define SW_PTHREAD_ALIGNMENT 32
#define SW_PTHREAD_TID 104
#define SW_PTHREAD_INNER_POINTER 0
#define SW_PTHREAD_INNER_TARGET 0
#define SW_MUSL_TIDS 24, 28

/* The sixth argument goes in ebp, which the compiler may need for itself. */
static inline long sw_system_call(long number, const long arguments[6])
{
    const long rest[2] = {number, arguments[5]};
    __asm__ volatile("push %%ebp; mov 4(%%eax), %%ebp; mov (%%eax), %%eax; int $0x80; pop %%ebp"
                     : "=a"(number)
                     : "a"(rest), "b"(arguments[0]), "c"(arguments[1]), "d"(arguments[2]),
                       "S"(arguments[3]), "D"(arguments[4])
                     : "memory");
    return number;
}

/* The first two pushes only align the stack. */
#define SW_PASS_REGISTERS_TO(function)                                                             \
    "endbr32\n"                                                                                    \
    "lea 4(%esp), %eax\n"                                                                          \
    "mov (%esp), %edx\n"                                                                           \
    ".irp name, ecx, ecx, ecx, edx, eax, edi, esi, ebp, ebx, esp\n"                                \
    "push %\\name\n"                                                                               \
    ".cfi_adjust_cfa_offset 4\n"                                                                   \
    ".endr\n"                                                                                      \
    "pushl (%eax)\n"                                                                               \
    ".cfi_adjust_cfa_offset 4\n"                                                                   \
    "call " #function "\n"                                                                         \
    "add $44, %esp\n"                                                                              \
    ".cfi_adjust_cfa_offset -44\n"                                                                 \
    "ret\n"
