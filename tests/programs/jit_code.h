/* Machine code for tests to generate. Each piece is f(call, argument), and runs call(argument). */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* mov %rdi, %rax; mov %rsi, %rdi; call *%rax */
#define JIT_CALL 0x48, 0x89, 0xf8, 0x48, 0x89, 0xf7, 0xff, 0xd0

/* push %rbp; mov %rsp, %rbp; nop; sub $64, %rsp; ...; leave; ret */
static const uint8_t jit_with_frame_pointer[] = {0x55, 0x48, 0x89, 0xe5,     0x90, 0x48,
                                                 0x83, 0xec, 0x40, JIT_CALL, 0xc9, 0xc3};

/* push %rbx; sub $32, %rsp; ...; add $32, %rsp; pop %rbx; ret */
static const uint8_t jit_without_frame_pointer[] = {0x53, 0x48, 0x83, 0xec, 0x20, JIT_CALL,
                                                    0x48, 0x83, 0xc4, 0x20, 0x5b, 0xc3};

static inline uint8_t *jit_map(void)
{
    void *start =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        abort();
    return start;
}
