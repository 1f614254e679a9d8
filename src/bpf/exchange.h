/* What the BPF program and the recorder tell each other. Both compilers read this file. */
#pragma once

#include <stdint.h>

enum {
    SW_BPF_SEAT_COUNT = 4096,
    SW_BPF_ROOTS = 4,
    SW_BPF_WATCH_LIMIT = 32,
    SW_BPF_WATCH_SIZE = 24,
    SW_BPF_SEEN_COUNT = 8192,
    SW_BPF_KERNEL_DEPTH = 64,
    SW_BPF_STACK_LIMIT = 160 << 10,
    SW_BPF_BODY_LIMIT = 256 << 10, /* a power of two */
    SW_BPF_NAME_SIZE = 192,
};

/* The part of a struct sw_cpython_layout that leads to frames and to their code. Each `size` is how
 * much is copied. */
struct sw_bpf_layout {
    struct {
        uint16_t size, top, extent;
    } thread;
    struct {
        uint16_t size, frame, previous; /* optional */
    } cframe;
    struct {
        uint16_t size, previous, code;
        uint16_t owner, is_entry; /* optional */
    } frame;
    struct {
        uint16_t size, name, file, line_table;
        uint16_t version, bytecode; /* optional */
    } code;
    struct {
        uint16_t length, bytes, letters;
    } object;
};

/* What to copy of one thread. The recorder changes it while the program reads it. */
struct sw_bpf_seat {
    uint64_t stack_top; /* zero until it is known */
    uint64_t program;   /* tells its process's code objects from another's */
    uint32_t watch_count;
    uint8_t is_native;
    uint8_t has_started; /* the program's: it has answered the starter */
    struct sw_bpf_layout layout;
    uint64_t roots[SW_BPF_ROOTS];         /* thread states, or zero */
    uint64_t watched[SW_BPF_WATCH_LIMIT]; /* addresses of a few bytes each */
};

/* The memory that both have mapped. */
struct sw_bpf_shared {
    uint64_t lost; /* samples that found the ring full */
    uint64_t named_address;
    char name[SW_BPF_NAME_SIZE];
    uint64_t seen[SW_BPF_SEEN_COUNT]; /* marks of code that has been copied whole lately */
    struct sw_bpf_seat seats[SW_BPF_SEAT_COUNT];
};

/* Comes with each clock, so the program needs no thread id, which differs between namespaces. */
union sw_bpf_ticket {
    uint64_t word;
    struct {
        uint32_t tid;
        uint16_t seat;
        uint16_t is_starter; /* the clock fires once, soon after it is opened */
    };
};

enum sw_bpf_flaw {
    SW_BPF_TOO_DEEP = 1,
    SW_BPF_NARROW = 2, /* it runs 32-bit code */
};

/* A sample in the ring. The kernel's return addresses follow, innermost first, then the C stack,
 * then pieces up to the end. Every size and address among these is a multiple of 8. */
struct sw_bpf_record {
    union sw_bpf_ticket ticket;
    uint64_t time_ns;
    uint64_t rbx, rbp, r12, r13, r14, r15, rsp, rip, rdi;
    /* From sp up; and, if that is not the thread's own stack, the outer end of its own. */
    uint64_t stack_addresses[2];
    uint32_t stack_sizes[2];
    uint32_t kernel_size, flaws;
};

struct sw_bpf_piece {
    uint64_t address, size; /* the bytes follow */
};
