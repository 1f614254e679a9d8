#include "vm/custom/custom.h"

#include "base/alloc.h"
#include "tap/listing.h"
#include "vm/custom/registration.h"
#include "vm/functions.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct custom {
    struct sw_vm vm;
    struct sw_memory *memory;
    uint64_t hook, loop;
    struct sw_map named;   /* functions, by the address of their entry in the registry */
    struct sw_map unnamed; /* by their virtual address */
    struct sw_vm_functions functions;
};

struct sw_vm *sw_custom_vm_stand_in(struct sw_memory *memory)
{
    struct custom *custom = SW_NEW(struct custom);
    custom->vm = (struct sw_vm){&sw_custom_kind, .description = "JIT", .is_stand_in = true};
    custom->memory = memory;
    return &custom->vm;
}

static struct sw_vm *open_hook(struct sw_memory *memory, uint64_t address)
{
    struct sw_vm_hook hook;
    if (!address || !sw_read(&memory->reader, address, &hook, sizeof hook))
        return NULL;
    struct custom *custom = (struct custom *)sw_custom_vm_stand_in(memory);
    custom->vm.is_stand_in = false;
    custom->vm.needs_handler = true;
    custom->hook = address;
    custom->loop = hook.loop;
    snprintf(custom->vm.description, sizeof custom->vm.description, "%.*s",
             (int)sizeof hook.name - 1, hook.name);
    return &custom->vm;
}

struct sw_vm *sw_custom_vm_of_listing(struct sw_memory *memory, const struct sw_vm *known)
{
    struct sw_listing listing;
    if (!sw_read(&memory->reader, SW_LISTING_ADDRESS, &listing, sizeof listing) ||
        (known && known->kind == &sw_custom_kind &&
         ((const struct custom *)known)->hook == listing.hook))
        return NULL;
    return open_hook(memory, listing.hook);
}

static struct sw_vm *find(struct sw_memory *memory, const struct sw_module *modules, size_t count,
                          struct sw_error *refusal)
{
    (void)refusal;
    uint64_t sign = sw_registration_find(modules, count);
    return open_hook(memory,
                     sw_registration_pointer(memory, sign, offsetof(struct sw_registry, hook)));
}

static void close_vm(struct sw_vm *vm)
{
    struct custom *custom = (struct custom *)vm;
    sw_map_free(&custom->named);
    sw_map_free(&custom->unnamed);
    sw_vm_functions_free(&custom->functions);
    free(custom);
}

static enum sw_vm_copy copy(struct sw_vm *vm, struct sw_reader *live, struct sw_vm_thread *thread,
                            bool moving, struct sw_vm_stack *stack)
{
    const struct custom *custom = (struct custom *)vm;
    struct sw_listing listing;
    (void)moving;
    if (!thread->is_in_handler || !sw_read(live, SW_LISTING_ADDRESS, &listing, sizeof listing))
        return SW_VM_FOREIGN;
    if (listing.count >= stack->capacity)
        return SW_VM_TORN;
    enum sw_anchor_kind kind = custom->loop ? SW_ANCHOR_LOOP : SW_ANCHOR_STACK;
    uint64_t address = SW_LISTING_ADDRESS + sizeof listing;
    for (stack->count = 0; stack->count < listing.count;
         address += sizeof(struct sw_listed_frame)) {
        struct sw_listed_frame listed;
        if (!sw_read(live, address, &listed, sizeof listed))
            return SW_VM_TORN;
        stack->frames[stack->count++] =
            (struct sw_vm_frame){listed.function, listed.line, listed.anchor, address,
                                 listed.anchor ? kind : SW_ANCHOR_NONE};
    }
    stack->holds_lock = stack->count;
    stack->collector_at = 0;
    stack->cut_at = listing.is_cut ? stack->count : 0;
    if (stack->cut_at) /* stands for the oldest frames */
        stack->frames[stack->count++] = (struct sw_vm_frame){0};
    return SW_VM_COPIED;
}

static struct sw_vm_function *function_of(struct custom *custom,
                                          const struct sw_listed_frame *frame)
{
    struct sw_map *known = frame->name ? &custom->named : &custom->unnamed;
    uint64_t key = frame->name ? frame->name : frame->function;
    struct sw_vm_function *function = sw_map_get_pointer(known, key);
    if (function)
        return function;
    struct sw_registration entry;
    if (frame->name && sw_registration_read(custom->memory, frame->name, &entry)) {
        function = sw_vm_functions_add(&custom->functions, entry.name, entry.file,
                                       SW_MAX(entry.head.line, 0));
    } else {
        char number[24];
        snprintf(number, sizeof number, "0x%" PRIx64, frame->function);
        function = sw_vm_functions_add(&custom->functions, number, "", 0);
    }
    sw_map_put(known, key, (uintptr_t)function);
    return function;
}

static bool resolve(struct sw_vm *vm, const struct sw_vm_stack *stack, uint64_t now_ns,
                    struct sw_vm_place *places)
{
    (void)now_ns;
    struct custom *custom = (struct custom *)vm;
    for (size_t i = 0; i < stack->count; i++) {
        struct sw_listed_frame listed;
        places[i] = (struct sw_vm_place){0};
        if (!stack->frames[i].address)
            continue;
        if (!sw_read(&custom->memory->reader, stack->frames[i].address, &listed, sizeof listed))
            return false;
        places[i].function = function_of(custom, &listed);
        places[i].line = listed.line > 0 ? (int)listed.line : places[i].function->first_line;
    }
    return true;
}

static bool is_evaluator(struct sw_vm *vm, uint64_t address)
{
    return address && address == ((struct custom *)vm)->loop;
}

static bool is_nowhere(struct sw_vm *vm, uint64_t address)
{
    (void)vm, (void)address;
    return false;
}

static pid_t last_holder(struct sw_vm *vm)
{
    (void)vm;
    return 0;
}

static bool thread_name(struct sw_vm *vm, struct sw_vm_thread *thread, char *name, size_t size)
{
    (void)vm;
    return thread->is_main && snprintf(name, size, "main") > 0;
}

static uint64_t thread_id(struct sw_vm *vm, struct sw_vm_thread *thread)
{
    (void)vm, (void)thread;
    return 0;
}

const struct sw_vm_kind sw_custom_kind = {
    .find = find,
    .close = close_vm,
    .copy = copy,
    .resolve = resolve,
    .is_lock = is_nowhere,
    .last_holder = last_holder,
    .is_evaluator = is_evaluator,
    .is_collector = is_nowhere,
    .thread_name = thread_name,
    .thread_id = thread_id,
};
