/* A toy bytecode interpreter that tells stackweave of its main loop.
 *
 *     cc -O2 -g toy.c -o toy $(pkg-config --cflags --libs stackweave)
 *     ./toy toy.svg
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for qsort_r */
#endif
#include <stackweave/vm.h>

#include <stdio.h>
#include <stdlib.h>

enum operation {
    PUSH,     /* the operand */
    ARGUMENT, /* pushes the function's one argument */
    ADD,
    LESS,
    JUMP_IF, /* to the operand */
    CALL,    /* the function of that number, with the value on top */
    SORT,    /* a built-in: sorts so many numbers, with that function as the key */
    RETURN,
};

struct instruction {
    enum operation operation;
    long operand;
};

struct function {
    const char *name;
    int line;
    struct instruction code[16];
};

struct frame {
    const struct function *function;
    long argument;
};

enum {
    FIBONACCI,
    SCRAMBLE,
    SHUFFLE,
    PROGRAM,
    FUNCTION_COUNT,
};

// clang-format off
static const struct function functions[FUNCTION_COUNT] = {
    [FIBONACCI] = {"fibonacci", __LINE__, {
        {ARGUMENT, 0}, {PUSH, 2}, {LESS, 0}, {JUMP_IF, 14},
        {ARGUMENT, 0}, {PUSH, -1}, {ADD, 0}, {CALL, FIBONACCI},
        {ARGUMENT, 0}, {PUSH, -2}, {ADD, 0}, {CALL, FIBONACCI},
        {ADD, 0}, {RETURN, 0},
        {ARGUMENT, 0}, {RETURN, 0}}},
    [SCRAMBLE] = {"scramble", __LINE__, {
        {PUSH, 3}, {CALL, FIBONACCI}, {ARGUMENT, 0}, {ADD, 0}, {RETURN, 0}}},
    [SHUFFLE] = {"shuffle", __LINE__, {{ARGUMENT, 0}, {SORT, SCRAMBLE}, {RETURN, 0}}},
    [PROGRAM] = {"program", __LINE__, {
        {PUSH, 28}, {CALL, FIBONACCI}, {PUSH, 10000}, {CALL, SHUFFLE}, {ADD, 0}, {RETURN, 0}}},
};
// clang-format on

static long execute(const struct frame *frame);
static ptrdiff_t frame_offset;

/* A copy that the compiler has inlined or specialised would have another address. */
#ifdef __clang__
#define KEPT_WHOLE __attribute__((noinline))
#else
#define KEPT_WHOLE __attribute__((noipa))
#endif

/* The caller's stack pointer. */
KEPT_WHOLE static char *stack_pointer(void)
{
    return __builtin_dwarf_cfa();
}

/* The main loop, as far as the profiler knows. An innermost frame of it is not replaced, so it only
 * stores its argument and leaves the work to `execute`. */
KEPT_WHOLE static long run(const struct frame *frame)
{
    const struct frame *volatile stored = frame;
    char *sp = stack_pointer();
    frame_offset = (char *)&stored - sp;
    long result = execute(frame);
    (void)stored; /* so the call above is no tail call */
    return result;
}

static long call(long function, long argument)
{
    return run(&(struct frame){&functions[function], argument});
}

static int compare_by_key(const void *a, const void *b, void *key)
{
    long left = call(*(long *)key, *(const long *)a), right = call(*(long *)key, *(const long *)b);
    return (left > right) - (left < right);
}

KEPT_WHOLE static long builtin_sort(long count, long key)
{
    long *numbers = count > 0 ? calloc(count, sizeof *numbers) : NULL;
    if (!numbers)
        abort();
    for (long i = 0; i < count; i++)
        numbers[i] = i * 7919 % count;
    qsort_r(numbers, count, sizeof *numbers, compare_by_key, &key);
    long largest = numbers[count - 1];
    free(numbers);
    return largest;
}

KEPT_WHOLE static long execute(const struct frame *frame)
{
    long stack[8] = {0}, *top = stack;
    for (const struct instruction *next = frame->function->code;;) {
        struct instruction now = *next++;
        switch (now.operation) {
        case PUSH:
            *++top = now.operand;
            break;
        case ARGUMENT:
            *++top = frame->argument;
            break;
        case ADD:
            top--;
            *top += top[1];
            break;
        case LESS:
            top--;
            *top = *top < top[1];
            break;
        case JUMP_IF:
            next = *top-- ? frame->function->code + now.operand : next;
            break;
        case CALL:
            *top = run(&(struct frame){&functions[now.operand], *top});
            break;
        case SORT:
            *top = builtin_sort(*top, now.operand);
            break;
        case RETURN:
            return *top;
        }
    }
}

/* Runs in a signal handler. A function's own address serves as its virtual one. */
static uintptr_t identify(void *frame, void *unused)
{
    (void)unused;
    return (uintptr_t)((const struct frame *)frame)->function;
}

static void introduce(void)
{
    for (const struct function *each = functions; each < functions + FUNCTION_COUNT; each++)
        stackweave_vm_name_function((uintptr_t)each, each->name, __FILE__, each->line);
    stackweave_vm_hide_code((const void *)execute, 0);
    call(FIBONACCI, 0); /* measures the offset */
    stackweave_vm_set_main_loop("Toy", (const void *)run, frame_offset, identify, NULL);
}

int main(int argc, char **argv)
{
    introduce();
    struct stackweave_options options = STACKWEAVE_OPTIONS_INIT;
    struct stackweave_error error;
    options.path = argv[1];
    if (argc > 1 && stackweave_start(&options, &error) != 0) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    long result = 0;
    for (int round = 0; round < 8; round++)
        result = call(PROGRAM, 0);
    printf("%ld\n", result);
    if (argc > 1 && stackweave_stop(&error) != 0) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    return 0;
}
