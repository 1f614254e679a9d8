#include "vm/pypy/pypy.h"

#include "base/clock.h"
#include "vm/pypy/compiled.h"
#include "vm/pypy/instance.h"
#include "vm/pypy/objects.h"
#include "vm/pypy/parts.h"

#include <stdio.h>
#include <string.h>

static struct sw_vm *find(struct sw_memory *memory, const struct sw_module *modules, size_t count,
                          struct sw_error *refusal)
{
    struct sw_pypy_build build;
    if (!sw_pypy_build_find(&build, modules, count, refusal))
        return NULL;
    struct sw_pypy *pypy = SW_NEW(struct sw_pypy);
    *pypy = (struct sw_pypy){
        .vm = {.kind = &sw_pypy_kind, .binary = build.binary},
        .memory = memory,
        .build = build,
        .threads = {.build = &pypy->build, .memory = memory},
        .codes.list = {.build = &pypy->build, .memory = memory},
        .traces = {.build = &pypy->build, .memory = memory},
    };
    (void)snprintf(pypy->vm.description, sizeof pypy->vm.description, "PyPy%s%s",
                   build.version[0] ? " " : "", build.version);
    return &pypy->vm;
}

static void close_vm(struct sw_vm *vm)
{
    struct sw_pypy *pypy = sw_pypy_of(vm);
    sw_pypy_threads_free(&pypy->threads);
    sw_pypy_codes_free(&pypy->codes);
    sw_pypy_traces_free(&pypy->traces);
    sw_map_free(&pypy->parts);
    free(pypy);
}

static enum sw_pypy_walk walk(struct sw_pypy *pypy, struct sw_reader *live,
                              const struct sw_vm_thread *thread, bool moving,
                              struct sw_vm_stack *stack)
{
    struct sw_pypy_thread known = sw_pypy_thread_recall(thread);
    sw_pypy_threads_learn(&pypy->threads, known.block);
    /* Frames are young objects, seldom twice in one place, so no prefetch can have them all. */
    struct sw_reader *objects = moving ? &pypy->memory->reader : live;
    return sw_pypy_walk(&pypy->build.layout, live, objects, &known, stack);
}

static enum sw_vm_copy copy(struct sw_vm *vm, struct sw_reader *live, struct sw_vm_thread *thread,
                            bool moving, struct sw_vm_stack *stack)
{
    struct sw_pypy *pypy = sw_pypy_of(vm);
    enum sw_pypy_walk result = walk(pypy, live, thread, moving, stack);
    if (result == SW_PYPY_NO_THREAD && sw_pypy_thread_find(&pypy->threads, thread))
        result = walk(pypy, live, thread, moving, stack);
    if (result == SW_PYPY_LACKED_ROOTS && sw_pypy_thread_find_roots(&pypy->threads, thread) &&
        !thread->is_in_handler)
        result = walk(pypy, live, thread, moving, stack);
    if (result == SW_PYPY_NO_THREAD)
        return SW_VM_FOREIGN;
    return result == SW_PYPY_TORN ? SW_VM_TORN : SW_VM_COPIED;
}

static bool resolve(struct sw_vm *vm, const struct sw_vm_stack *stack, uint64_t now_ns,
                    struct sw_vm_place *places)
{
    for (size_t i = 0; i < stack->count; i++) {
        const struct sw_vm_frame *frame = &stack->frames[i];
        places[i] = (struct sw_vm_place){0};
        if (sw_pypy_is_compiled(frame))
            continue;
        const struct sw_pypy_code *code =
            sw_pypy_code(&sw_pypy_of(vm)->codes, frame->code, frame->address, now_ns);
        places[i].function = code->function;
        if (frame->offset != SW_PYPY_NO_OFFSET && code->lines.runs.count)
            places[i].line = sw_lines_at(&code->lines, (uint32_t)frame->offset);
    }
    return true;
}

static void write_recipe(struct sw_vm *vm, struct sw_vm_thread *thread, struct sw_recipe *recipe)
{
    recipe->pypy.layout = sw_pypy_of(vm)->build.layout;
    recipe->pypy.thread = sw_pypy_thread_recall(thread);
    recipe->kind = SW_RECIPE_PYPY;
}

/* The GIL's are the only static locks on which a thread sleeps. */
static bool is_lock(struct sw_vm *vm, uint64_t address)
{
    return sw_range_holds(sw_pypy_of(vm)->build.bss, address);
}

static pid_t last_holder(struct sw_vm *vm)
{
    struct sw_pypy *pypy = sw_pypy_of(vm);
    const struct sw_pypy_layout *layout = &pypy->build.layout;
    uint64_t address = layout->roots_user ? layout->roots_user : layout->gil;
    return sw_pypy_thread_tid(&pypy->threads, sw_pypy_word(&pypy->memory->reader, address));
}

static uint64_t thread_id(struct sw_vm *vm, struct sw_vm_thread *thread)
{
    if (!sw_pypy_thread_recall(thread).block)
        sw_pypy_thread_find(&sw_pypy_of(vm)->threads, thread);
    return sw_pypy_thread_recall(thread).pthread;
}

/* The module is found through the code with which it starts a thread. Returns that code's id. */
static uint64_t find_threading(struct sw_pypy *pypy)
{
    if (pypy->codes.threading_id)
        return pypy->codes.threading_id;
    struct sw_reader *reader = &pypy->memory->reader;
    struct sw_pypy_thread newest = sw_pypy_threads_newest(&pypy->threads);
    struct sw_vm_frame oldest = {0};
    struct sw_vm_stack stack = {.frames = &oldest, .capacity = 1};
    sw_pypy_walk(&pypy->build.layout, reader, reader, &newest, &stack);
    if (stack.count && !sw_pypy_is_compiled(&oldest))
        sw_pypy_code(&pypy->codes, oldest.code, oldest.address, sw_now_ns());
    return pypy->codes.threading_id;
}

/* threading._active maps each pthread_t to its Thread. */
static bool thread_name(struct sw_vm *vm, struct sw_vm_thread *thread, char *name, size_t size)
{
    struct sw_pypy *pypy = sw_pypy_of(vm);
    const struct sw_pypy_build *build = &pypy->build;
    struct sw_reader *reader = &pypy->memory->reader;
    uint64_t id = find_threading(pypy);
    uint64_t code = id ? sw_pypy_code_list_find(&pypy->codes.list, id, sw_now_ns()) : 0;
    uint64_t globals = code ? sw_pypy_word(reader, code + build->code.globals) : 0;
    uint64_t active = sw_pypy_global(build, reader, globals, "_active");
    uint64_t object = sw_pypy_dict_get(build, reader, active, thread_id(vm, thread));
    SW_AUTO_FREE char *found = sw_pypy_text_attribute(
        build, reader, object, build->is_python_2 ? "_Thread__name" : "_name", size - 1);
    if (!found && (id || !thread->is_main))
        return false;
    (void)snprintf(name, size, "%s", found ? found : "MainThread");
    return true;
}

static const struct sw_vm_jit jit = {sw_pypy_unfold, sw_pypy_leave, sw_pypy_activity};

const struct sw_vm_kind sw_pypy_kind = {
    .find = find,
    .close = close_vm,
    .copy = copy,
    .resolve = resolve,
    .write_recipe = write_recipe,
    .is_lock = is_lock,
    .last_holder = last_holder,
    .is_evaluator = sw_pypy_is_evaluator,
    .is_collector = sw_pypy_is_collector,
    .thread_name = thread_name,
    .thread_id = thread_id,
    .jit = &jit,
};
