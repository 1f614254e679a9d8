/* Small virtual machines that register themselves. Usage: custom_vm SCENE OUTPUT [LIBRARY...]
 *
 * Most scenes sample themselves at chosen places, so the profile is known exactly. With "-" for
 * OUTPUT, they spin there instead, for a recorder outside. */
#include "jit_code.h"

#include <stackweave/vm.h>

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), exit(1)))
#define APART __attribute__((noipa))
#define NO_TAIL_CALL() __asm__ volatile("")

/* What a frame does is `step`, which goes on with `next`. */
struct frame {
    uintptr_t function;
    void (*step)(const struct frame *next);
    const struct frame *next;
};

enum {
    OUTER = 0x100,
    MIDDLE,
    INNER,
    NAMELESS,
    MANY = 0x10000,
};

static char **libraries;
static const char *output;
static ptrdiff_t offset;

static void begin(uint64_t flags, uint32_t rate_hz)
{
    struct stackweave_options options = STACKWEAVE_OPTIONS_INIT;
    options.path = output;
    options.flags = flags;
    options.rate_hz = rate_hz;
    CHECK(!output || stackweave_start(&options, NULL) == 0);
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

APART static void spin(const struct frame *unused)
{
    (void)unused;
    for (double until = cpu_seconds() + 0.1; cpu_seconds() < until;)
        for (volatile int i = 0; i < 100000; i++)
            ;
}

APART static void leaf(const struct frame *unused)
{
    if (output)
        CHECK(stackweave_sample(NULL) == 0);
    else
        spin(unused);
    NO_TAIL_CALL();
}

static void name_functions(void)
{
    CHECK(stackweave_vm_name_function(OUTER, "outer", "a.vm", 10) == 0);
    CHECK(stackweave_vm_name_function(MIDDLE, "middle", "a.vm", 20) == 0);
    CHECK(stackweave_vm_name_function(INNER, "inner", NULL, 0) == 0);
}

/* The first way. */

/* The caller's stack pointer. */
__attribute__((noipa)) static char *stack_pointer(void)
{
    return __builtin_dwarf_cfa();
}

APART static void loop(const struct frame *frame)
{
    const struct frame *volatile stored = frame;
    char *sp = stack_pointer();
    offset = (char *)&stored - sp;
    if (frame && frame->step)
        frame->step(frame->next);
    else if (frame)
        CHECK(stackweave_sample(NULL) == 0);
    (void)stored;
}

static uintptr_t identify(void *frame, void *data)
{
    errno = EILSEQ;
    return frame && data == &offset ? ((const struct frame *)frame)->function : 0;
}

static void set_loop(void)
{
    loop(NULL);
    CHECK(stackweave_vm_set_main_loop("Loop 1.0", loop, offset, identify, &offset) == 0);
}

APART static void builtin(const struct frame *next)
{
    loop(next);
    NO_TAIL_CALL();
}

static const struct frame inner = {INNER, leaf, NULL};
static const struct frame middle = {MIDDLE, builtin, &inner};

APART static void plain(void)
{
    name_functions();
    set_loop();
    begin(STACKWEAVE_PAUSED, 0);
    loop(&(struct frame){OUTER, loop, &middle});
}

APART static void changes(void)
{
    begin(STACKWEAVE_PAUSED, 0);
    loop(&inner);
    set_loop();
    loop(&(struct frame){OUTER, loop, &(struct frame){NAMELESS, leaf, NULL}});
    name_functions();
    loop(&(struct frame){OUTER, loop, &(struct frame){INNER, NULL, NULL}});
    loop(&(struct frame){0, loop, &inner});
    CHECK(stackweave_vm_name_function(INNER, "renamed", NULL, 0) == 0);
    loop(&inner);
    CHECK(stackweave_vm_set_main_loop(NULL, NULL, 0, NULL, NULL) == 0);
    loop(&middle);
}

static void descend_to_leaf(int depth)
{
    struct frame *frames = calloc(depth, sizeof *frames);
    for (int i = 0; i < depth; i++)
        frames[i] = (struct frame){MIDDLE, loop, i + 1 < depth ? &frames[i + 1] : &inner};
    loop(&(struct frame){OUTER, loop, frames});
    free(frames);
}

APART static void without_c_frames(void)
{
    name_functions();
    set_loop();
    begin(STACKWEAVE_PAUSED | STACKWEAVE_NO_NATIVE, 0);
    for (int i = 0; i < 2; i++) /* the first tells how large the stack is */
        descend_to_leaf(5000);
}

static void (*through)(void (*call)(const struct frame *), const struct frame *next);

APART static void detour(const struct frame *next)
{
    through(loop, next);
    NO_TAIL_CALL();
}

/* The libraries come to one address in turn, and their frames differ in size. */
APART static void plugins(void)
{
    name_functions();
    set_loop();
    begin(STACKWEAVE_PAUSED, 0);
    for (char **path = libraries; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        through = dlsym(library, "through");
        for (int i = 0; i < 20; i++) {
            loop(&(struct frame){OUTER, detour, &inner});
            usleep(2000);
        }
        dlclose(library);
    }
}

APART static void generated(void)
{
    name_functions();
    set_loop();
    uint8_t *code = jit_map();
    memcpy(code, jit_with_frame_pointer, sizeof jit_with_frame_pointer);
    through = (void *)code;
    CHECK(stackweave_vm_name_code(code, sizeof jit_with_frame_pointer, "first", "a.vm", 7) == 0);
    begin(STACKWEAVE_PAUSED, 0);
    loop(&(struct frame){OUTER, detour, &inner});
    CHECK(stackweave_vm_name_code(code, sizeof jit_with_frame_pointer, "second", NULL, 0) == 0);
    loop(&(struct frame){OUTER, detour, &inner});
    CHECK(stackweave_vm_hide_code(code, sizeof jit_with_frame_pointer) == 0);
    loop(&(struct frame){OUTER, detour, &inner});
}

/* The second way. */

struct listed {
    const struct listed *older;
    uintptr_t function;
    int line;
    bool is_entry;
};

static _Thread_local const struct listed *_Atomic newest;

static void list(struct stackweave_vm_stack *stack, void *unused)
{
    (void)unused;
    struct listed frame;
    errno = EILSEQ;
    if (stackweave_vm_read(stack, &frame, (void *)16, sizeof frame) != EFAULT ||
        stackweave_vm_add_frame(stack, 0, 0, NULL) != EINVAL)
        _exit(2);
    for (const struct listed *at = newest; at; at = frame.older)
        if (stackweave_vm_read(stack, &frame, at, sizeof frame) ||
            stackweave_vm_add_frame(stack, frame.function, frame.line, frame.is_entry ? at : NULL))
            break;
}

APART static void dispatch(void (*step)(const struct frame *))
{
    step(NULL);
    NO_TAIL_CALL();
}

/* Runs two frames, the second from the heap. */
APART static void interpret(uintptr_t first, uintptr_t second, void (*step)(const struct frame *))
{
    struct listed entry = {newest, first, 11, true}, *called = malloc(sizeof *called);
    *called = (struct listed){&entry, second, 0, false};
    newest = called;
    dispatch(step);
    newest = entry.older;
    free(called);
}

APART static void reenter(const struct frame *unused)
{
    (void)unused;
    interpret(MIDDLE, INNER, leaf);
    NO_TAIL_CALL();
}

APART static void lists(void)
{
    name_functions();
    CHECK(stackweave_vm_hide_code(interpret, 0) == 0);
    CHECK(stackweave_vm_hide_code(dispatch, 0) == 0);
    CHECK(stackweave_vm_set_lister("Lister 2.0", list, NULL) == 0);
    begin(STACKWEAVE_PAUSED, 0);
    interpret(OUTER, MIDDLE, reenter);
    dispatch(leaf);
    NO_TAIL_CALL();
}

APART static void lists_too_many(void)
{
    enum {
        DEPTH = 20000
    };
    static struct listed frames[DEPTH];
    for (int i = 0; i < DEPTH; i++)
        frames[i] = (struct listed){i ? &frames[i - 1] : NULL, MIDDLE, 0, false};
    newest = &frames[DEPTH - 1];
    name_functions();
    CHECK(stackweave_vm_set_lister(NULL, list, NULL) == 0);
    begin(STACKWEAVE_PAUSED, 0);
    interpret(OUTER, INNER, leaf);
    newest = NULL;
}

/* Function 2 N is only ever called by 2 N + 1, and both are named just before. */
static void *work(void *number)
{
    double until = cpu_seconds() + 0.15;
    for (uintptr_t id = MANY + (uintptr_t)number * MANY * MANY; cpu_seconds() < until; id += 2) {
        for (uintptr_t i = 0; i < 2; i++) {
            char name[32];
            snprintf(name, sizeof name, "%s_%lx", i ? "caller" : "callee", id);
            CHECK(stackweave_vm_name_function(id + i, name, "many.vm", 1) == 0);
        }
        struct frame callee = {id, builtin, &(struct frame){0, builtin, NULL}};
        errno = 0;
        for (int i = 0; i < 2000; i++)
            loop(&(struct frame){id + 1, loop, &callee});
        CHECK(errno == 0);
    }
    return NULL;
}

APART static void threads(void)
{
    begin(0, 10000);
    set_loop();
    pthread_t workers[3];
    for (uintptr_t i = 0; i < 3; i++)
        pthread_create(&workers[i], NULL, work, (void *)i);
    for (int i = 0; i < 200; i++) {
        void *library = dlopen(libraries[i % 2], RTLD_NOW);
        through = dlsym(library, "through");
        for (int j = 0; j < 5000; j++)
            loop(&(struct frame){0, detour, NULL});
        dlclose(library);
    }
    for (int i = 0; i < 3; i++)
        pthread_join(workers[i], NULL);
}

static void refuses(void)
{
    static char long_name[10000];
    memset(long_name, 'x', sizeof long_name - 1);
    CHECK(stackweave_vm_name_function(0, "zero", NULL, 0) == EINVAL);
    CHECK(stackweave_vm_name_function(INNER, NULL, NULL, 0) == EINVAL);
    CHECK(stackweave_vm_name_code(long_name, 0, "empty", NULL, 0) == EINVAL);
    CHECK(stackweave_vm_hide_code(long_name, SIZE_MAX) == EINVAL);
    CHECK(!stackweave_vm_is_named(INNER));
    for (int i = 0; i < 100000; i++) /* more than there is room for, if each took any */
        CHECK(stackweave_vm_name_function(INNER, long_name, NULL, 0) == 0);
    CHECK(stackweave_vm_is_named(INNER));
    set_loop();
    begin(STACKWEAVE_PAUSED, 0);
    loop(&inner);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"plain", plain},     {"changes", changes},     {"without_c_frames", without_c_frames},
        {"plugins", plugins}, {"generated", generated}, {"lists", lists},
        {"threads", threads}, {"refuses", refuses},     {"lists_too_many", lists_too_many},
    };
    CHECK(argc > 2);
    output = strcmp(argv[2], "-") ? argv[2] : NULL;
    libraries = argv + 3;
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (!strcmp(argv[1], scenes[i].name))
            scenes[i].play();
    CHECK(!output || stackweave_stop(NULL) == 0);
    return 0;
}
