/* The memory of a CPython 3.3 that stands in a known stack, built from that version's structs.
 *
 * VERSION is the version that it claims. TRACE_REFS gives objects the header of such a build. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#ifndef VERSION
#define VERSION "3.3.7"
#endif

struct object {
#ifdef TRACE_REFS
    void *next, *previous;
#endif
    long references;
    struct type *type;
};

struct type {
    struct object head;
    long size;
    const char *name;
    long basic_size, item_size;
    void *slots[15];
    unsigned long flags;
};

struct ascii {
    struct object head;
    long length, hash;
    unsigned interned : 2, kind : 3, compact : 1, ascii : 1, ready : 1;
    void *wide;
    char text[16];
};

struct bytes {
    struct object head;
    long size, hash;
    unsigned char data[8];
};

struct code {
    struct object head;
    int arguments, keyword_arguments, locals, stack_size, flags;
    void *bytecode, *constants, *names, *variables, *free_variables, *cells, *cell_to_argument;
    struct ascii *file, *name;
    int first_line;
    struct bytes *line_table;
    void *zombie_frame, *weak_references;
};

struct frame {
    struct object head;
    long size;
    struct frame *back;
    struct code *code;
    void *builtins, *globals, *locals, *value_stack, *stack_top, *trace, *exception[3], *thread;
    int last_instruction;
};

struct thread {
    struct thread *next;
    struct interpreter *interpreter;
    struct frame *frame;
    int recursion_depth;
    char overflowed, recursion_critical;
    int tracing, use_tracing;
    void *hooks[4], *exceptions[6], *dict;
    int tick_counter, gilstate_counter;
    void *async_exception;
    pthread_t id;
};

struct interpreter {
    struct interpreter *next;
    struct thread *threads;
    void *modules;
};

struct type PyCode_Type = {.name = "code", .basic_size = sizeof(struct code)};
struct thread *_PyThreadState_Current;
static struct interpreter *volatile head;

const char *Py_GetVersion(void);
struct interpreter *PyInterpreterState_Head(void);

const char *Py_GetVersion(void)
{
    return VERSION;
}

struct interpreter *PyInterpreterState_Head(void)
{
    return head;
}

#define TEXT(value)                                                                                \
    &(struct ascii)                                                                                \
    {                                                                                              \
        {.type = &text_type}, sizeof(value) - 1, .kind = 1, .compact = 1, .ascii = 1, .text = {    \
            value                                                                                  \
        }                                                                                          \
    }

int main(void)
{
    struct type text_type = {.name = "str", .flags = 1 << 28};
    struct type bytes_type = {.name = "bytes", .flags = 1 << 27};
    struct bytes steps = {{.type = &bytes_type}, 6, .data = {0, 1, 6, 200, 9, 1}};
    struct code outer = {{.type = &PyCode_Type}, .first_line = 1, .line_table = &steps};
    outer.file = TEXT("job.py");
    outer.name = TEXT("<module>");
    struct code inner = outer;
    inner.name = TEXT("work");
    inner.first_line = 10;
    struct frame caller = {.code = &outer, .last_instruction = 3};
    struct frame callee = {.back = &caller, .code = &inner, .last_instruction = 14};
    struct interpreter interpreter = {0};
    struct thread thread = {.interpreter = &interpreter, .frame = &callee, .id = pthread_self()};
    _PyThreadState_Current = interpreter.threads = &thread;
    head = &interpreter;

    char byte;
    for (int turn = 0; turn < 2; turn++) {
        dprintf(1, "{\"pid\": %d, \"tid\": %d}\n", getpid(), getpid());
        if (read(0, &byte, 1) != 1)
            _exit(1);
        caller.back = &callee; /* a cycle */
    }
    _exit(0);
}
