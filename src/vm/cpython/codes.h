/* What is known of a target's code objects, by address.
 *
 * A freed code object's address comes back as another function, so an entry is a belief until it
 * is confirmed. */
#pragma once

#include "vm/cpython/call_sites.h"
#include "vm/cpython/gather.h"
#include "vm/cpython/lines.h"
#include "vm/cpython/strings.h"
#include "vm/functions.h"

enum sw_cpython_instruction {
    SW_INSTRUCTION_CALLS = 'c', /* may run a function without a C call */
    SW_INSTRUCTION_RETURNS = 'r',
    SW_INSTRUCTION_OTHER = '.',
    SW_INSTRUCTION_UNKNOWN = '?',
};

/* The members of a code object that never change. Compared as bytes. */
struct sw_code_header {
    uint64_t type, name, file, line_table;
    uint64_t unit_count; /* of two bytes; zero where the bytecode is a separate object */
    int32_t first_line, first_traceable, version, local_count, stack_size, padding;
};

/* The start of a string's contents, for versions whose code objects have no version number. */
struct sw_code_witness {
    uint64_t address, hash;
    size_t size;
};

struct sw_code {
    uint64_t address;
    struct sw_code_header header;
    struct sw_vm_function *function;
    char *instructions; /* an enum sw_cpython_instruction for each unit, if the version has any */
    struct sw_lines lines;
    uint32_t last_offset; /* a memo of the last line looked up */
    int last_line;
    uint64_t confirmed_ns; /* or the number of a survey, in the codes of a reader of tasks */
    uint64_t round;        /* of sw_codes_confirm, for which it was last queued */
    bool is_fresh;         /* read while its thread stood still, for the sample now being taken */
    unsigned doubts;       /* stacks that it did not fit, since it was last confirmed */
    bool is_generator, is_coroutine, has_sites; /* a coroutine is a generator too */
    unsigned steady_streak;                     /* suspect calls in a row on which it stood still */
    struct sw_known_call {
        int64_t offset;
        const struct sw_vm_function *callee;
    } known_calls[2]; /* the last that were believed */
    struct sw_call_sites sites;
    struct sw_code_witness witnesses[3];
    SW_VECTOR(uint64_t) copies; /* the addresses of its thread-local bytecode */
};

/* Set `heap` and zero the rest. */
struct sw_codes {
    struct sw_cpython_heap *heap;
    struct sw_map by_address;
    struct sw_vm_functions functions;
    uint64_t code_type, round;
    uint64_t left_out; /* the code of a frame that the last copy took to have returned */
    size_t size;       /* of all entries, in bytes */
    SW_VECTOR(struct sw_code *) unconfirmed;
    struct sw_gather gather;
};

static inline struct sw_code *sw_codes_get(const struct sw_codes *codes, uint64_t address)
{
    return sw_map_get_pointer(&codes->by_address, address);
}

/* Reads an address that has no entry. Returns NULL if no code object is there. */
struct sw_code *sw_codes_load(struct sw_codes *codes, uint64_t address);

/* Turns an offset that leads into a thread-local copy into one from that copy's start. */
int64_t sw_codes_offset_in_copy(struct sw_codes *codes, struct sw_code *code, uint32_t copy_id,
                                int64_t offset);

/* Reads them at their first use, since only a moving thread needs them. */
struct sw_call_sites *sw_codes_call_sites(struct sw_codes *codes, struct sw_code *code);

/* Queues an entry to be confirmed, unless it is queued already. */
void sw_codes_question(struct sw_codes *codes, struct sw_code *code);

/* Checks the queued entries in one read, and frees those that are wrong; true if none was. */
bool sw_codes_confirm(struct sw_codes *codes, uint64_t now_ns);

/* Frees all entries if they have outgrown their limit. Functions stay. */
void sw_codes_trim(struct sw_codes *codes);

void sw_codes_free(struct sw_codes *codes);
