/* Reads a process through the VM layer alone: vm_probe PID.
 *
 * Prints the VM's description, then answers commands from standard input. Each answer is lines of
 * tab-separated fields, and an empty line. */
#include "base/clock.h"
#include "base/cursor.h"
#include "base/map.h"
#include "base/vector.h"
#include "os/maps.h"
#include "os/snapshot.h"
#include "vm/cpython/lines.h"
#include "vm/values.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    CAPACITY = 16384,
    ATTEMPTS = 16,
};

struct probe {
    struct sw_memory memory, process;
    size_t reads;
    uint64_t noise;      /* a generator's state; if nonzero, some of what is read gets damaged */
    struct sw_maps maps; /* owns the modules' paths */
    SW_VECTOR(struct sw_module) modules;
    struct sw_vm *vm;
    struct sw_map threads;
    struct sw_vm_frame frames[CAPACITY];
    struct sw_vm_place places[CAPACITY];
    struct sw_snapshot snapshot; /* for a thread that runs, as the peek engine reads it */
    struct sw_snapshot_plan plan;
};

/* Turns some words into noise, a small number, their own address or a neighbour. */
static void damage(struct probe *probe, const struct sw_memory_range *range)
{
    uint8_t *bytes = range->buffer;
    uint64_t neighbour = 0;
    for (size_t at = 0; at + 8 <= range->copied; at += 8) {
        uint64_t noise = probe->noise = sw_hash_word(probe->noise) | 1;
        uint64_t choices[] = {noise, noise >> 48, range->address, neighbour, 0, UINT64_MAX};
        memcpy(&neighbour, bytes + at, 8);
        if ((noise >> 8) % 64 == 0)
            memcpy(bytes + at, &choices[(noise >> 16) % SW_COUNT(choices)], 8);
    }
}

static void read_counted(struct sw_memory *memory, struct sw_memory_range *ranges, size_t count)
{
    struct probe *probe = (struct probe *)memory;
    probe->reads += count > 0;
    sw_memory_read_ranges(&probe->process, ranges, count);
    for (size_t i = 0; probe->noise && i < count; i++)
        damage(probe, &ranges[i]);
}

static bool read_one_counted(struct sw_reader *reader, uint64_t address, void *buffer, size_t size)
{
    struct sw_memory_range range = {address, buffer, size, 0};
    read_counted((struct sw_memory *)reader, &range, 1);
    return range.copied == size;
}

static void load_modules(struct probe *probe)
{
    if (!sw_maps_read(&probe->maps, probe->process.pid))
        return;
    SW_VECTOR_EACH (mapping, &probe->maps.mappings) {
        if (!mapping->executable || !mapping->inode)
            continue;
        SW_AUTO_FD int fd = sw_mapping_open(probe->process.pid, mapping);
        struct sw_module module = {fd < 0 ? NULL : sw_binary_open(fd, NULL), 0, mapping->path};
        if (!module.binary)
            continue;
        sw_binary_bias(module.binary, mapping->start, mapping->file_offset, &module.bias);
        SW_VECTOR_PUSH(&probe->modules, module);
    }
}

static struct sw_vm_thread *thread_of(struct probe *probe, uint64_t tid)
{
    struct sw_vm_thread *thread = sw_map_get_pointer(&probe->threads, tid);
    if (!thread) {
        thread = SW_NEW(struct sw_vm_thread);
        thread->tid = (pid_t)tid;
        thread->is_main = thread->tid == probe->process.pid;
        sw_map_put(&probe->threads, tid, (uintptr_t)thread);
    }
    return thread;
}

static void print_stack(struct probe *probe, uint64_t tid, size_t capacity, bool moving)
{
    static const char *const outcomes[] = {"copied", "foreign", "torn"};
    struct sw_vm_stack stack = {.frames = probe->frames, .capacity = capacity};
    struct sw_reader *live = moving ? &probe->snapshot.reader : &probe->memory.reader;
    const struct sw_vm_kind *kind = probe->vm->kind;
    enum sw_vm_copy outcome = SW_VM_TORN;
    int attempts = 0;
    probe->reads = 0;
    for (; attempts < ATTEMPTS && outcome == SW_VM_TORN; attempts++) {
        if (moving)
            sw_snapshot_take(&probe->snapshot, &probe->memory, &probe->plan, NULL, 0);
        outcome = kind->copy(probe->vm, live, thread_of(probe, tid), moving, &stack);
        if (outcome == SW_VM_COPIED &&
            !kind->resolve(probe->vm, &stack, sw_now_ns(), probe->places))
            outcome = SW_VM_TORN;
    }
    printf("%s\t%d\t%zu\t%d\t%zu\n", outcomes[outcome], stack.holds_lock, stack.cut_at, attempts,
           probe->reads);
    for (size_t i = 0; outcome == SW_VM_COPIED && i < stack.count; i++) {
        const struct sw_vm_function *function = probe->places[i].function;
        printf("%s\t%s\t%d\t%d\t%" PRIu64 "\n", function ? function->name : "",
               function ? function->file : "", probe->places[i].line, stack.frames[i].anchor_kind,
               stack.frames[i].anchor);
    }
}

static void print_name(struct probe *probe, uint64_t tid)
{
    char name[64];
    probe->reads = 0;
    if (probe->vm->kind->thread_name(probe->vm, thread_of(probe, tid), name, sizeof name))
        printf("%s\t%zu\n", name, probe->reads);
}

/* Reads through damaged memory, with a new VM for each seed, and counts the outcomes. */
static void print_damaged(struct probe *probe, uint64_t tid, size_t seeds)
{
    size_t outcomes[3] = {0};
    for (size_t seed = 1; seed <= seeds; seed++) {
        struct sw_error refusal;
        struct sw_vm *vm =
            sw_vm_find(&probe->memory, probe->modules.items, probe->modules.count, &refusal);
        struct sw_vm_thread thread = {.tid = (pid_t)tid, .is_main = true};
        struct sw_vm_stack stack = {.frames = probe->frames, .capacity = CAPACITY};
        probe->noise = seed;
        for (size_t turn = 0; turn < 4; turn++) {
            enum sw_vm_copy outcome =
                vm->kind->copy(vm, &probe->memory.reader, &thread, turn % 2, &stack);
            if (outcome == SW_VM_COPIED)
                vm->kind->resolve(vm, &stack, turn * 1000000, probe->places);
            outcomes[outcome]++;
        }
        char name[64];
        vm->kind->thread_name(vm, &thread, name, sizeof name);
        vm->kind->close(vm);
    }
    probe->noise = 0;
    printf("%zu\t%zu\t%zu\n", outcomes[0], outcomes[1], outcomes[2]);
}

/* Views a thread's variables once, or through damaged memory for each seed. Prints how many there
 * were, how many had something unreadable, and the number of reads. */
static void print_values(struct probe *probe, uint64_t tid, size_t seeds)
{
    const struct sw_vm_kind *kind = probe->vm->kind;
    struct sw_vm_stack stack = {.frames = probe->frames, .capacity = CAPACITY};
    kind->copy(probe->vm, &probe->memory.reader, thread_of(probe, tid), false, &stack);
    size_t count = 0;
    size_t unreadable = 0;
    probe->reads = 0;
    for (size_t seed = seeds ? 1 : 0; seed <= seeds; seed++) {
        struct sw_arena texts = {0};
        sw_vm_variables variables = {0};
        probe->noise = seed;
        struct sw_vm_viewer *viewer = kind->values->open(probe->vm, 1 + seed % 2, &texts);
        for (size_t i = 0; i < stack.count; i++)
            kind->values->variables(viewer, &stack.frames[i], &variables);
        kind->values->close(viewer);
        count += variables.count;
        SW_VECTOR_EACH (variable, &variables)
            unreadable += strstr(variable->repr, "<unreadable") != NULL;
        SW_VECTOR_FREE(&variables);
        sw_arena_free(&texts);
    }
    probe->noise = 0;
    printf("%zu\t%zu\t%zu\n", count, unreadable, probe->reads);
}

/* The arguments are an encoding, a first line, a size of bytecode and a table in hexadecimal.
 * Prints each offset at which the line changes, and that line. */
static void print_lines(char *arguments)
{
    enum sw_line_encoding encoding = (enum sw_line_encoding)strtol(arguments, &arguments, 10);
    int first_line = (int)strtol(arguments, &arguments, 10);
    uint32_t size = (uint32_t)strtol(arguments, &arguments, 10);
    size_t length = strlen(++arguments) / 2;
    SW_AUTO_FREE uint8_t *table = sw_alloc(length + 1, 1);
    for (size_t i = 0; i < length; i++)
        table[i] = (uint8_t)strtol((char[]){arguments[2 * i], arguments[2 * i + 1], 0}, NULL, 16);
    struct sw_lines lines = {0};
    sw_lines_decode(&lines, encoding, (struct sw_bytes){table, length}, first_line);
    int last = -1;
    for (uint32_t offset = 0; offset < size; offset++) {
        int line = sw_lines_at(&lines, offset);
        if (line != last)
            printf("%" PRIu32 ":%d ", offset, line);
        last = line;
    }
    printf("\n");
    sw_lines_free(&lines);
}

static void answer(struct probe *probe, const char *command, char *arguments)
{
    char *rest;
    uint64_t number = strtoull(arguments, &rest, 0);
    size_t size = strtoull(rest, NULL, 0);
    if (!strcmp(command, "stack") || !strcmp(command, "peek"))
        print_stack(probe, number, size ? size : CAPACITY, !strcmp(command, "peek"));
    else if (!strcmp(command, "damage"))
        print_damaged(probe, number, size);
    else if (!strcmp(command, "values"))
        print_values(probe, number, size);
    else if (!strcmp(command, "name"))
        print_name(probe, number);
    else if (!strcmp(command, "lock"))
        printf("%d\n", probe->vm->kind->is_lock(probe->vm, number));
    else if (!strcmp(command, "evaluator"))
        printf("%d\n", probe->vm->kind->is_evaluator(probe->vm, number));
    else if (!strcmp(command, "role"))
        printf("%d\n", probe->vm->kind->role(arguments));
    else if (!strcmp(command, "lines"))
        print_lines(arguments);
    printf("\n");
}

static void free_probe(struct probe *probe)
{
    if (probe->vm)
        probe->vm->kind->close(probe->vm);
    SW_VECTOR_EACH (module, &probe->modules)
        sw_binary_close(module->binary);
    SW_VECTOR_FREE(&probe->modules);
    sw_maps_free(&probe->maps);
    sw_snapshot_free(&probe->snapshot);
    sw_snapshot_plan_free(&probe->plan);
    SW_MAP_EACH (entry, &probe->threads)
        free((void *)(uintptr_t)entry->value);
    sw_map_free(&probe->threads);
    free(probe);
}

int main(int count, char **arguments)
{
    if (count != 2)
        return 2;
    struct probe *probe = SW_NEW(struct probe);
    probe->process = sw_memory_of_process((pid_t)strtol(arguments[1], NULL, 10));
    probe->memory =
        (struct sw_memory){{.read = read_one_counted}, read_counted, .pid = probe->process.pid};
    load_modules(probe);
    struct sw_error refusal;
    probe->vm = sw_vm_find(&probe->memory, probe->modules.items, probe->modules.count, &refusal);
    printf("%s\t%s\n\n", probe->vm ? probe->vm->description : "none", refusal.message);

    SW_AUTO_FREE char *line = NULL;
    size_t size = 0;
    while (!fflush(stdout) && probe->vm && getline(&line, &size, stdin) > 0) {
        char *rest = line;
        const char *command = strsep(&rest, " ");
        if (rest)
            answer(probe, command, strsep(&rest, "\n"));
    }
    free_probe(probe);
    return 0;
}
