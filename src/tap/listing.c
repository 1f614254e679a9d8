#include "tap/listing.h"

#include "tap/main_loop.h"

enum {
    FRAMES_IN_GRAIN = SW_GRAIN_SIZE / sizeof(struct sw_listed_frame)
};

_Static_assert(sizeof(struct sw_listing) == sizeof(struct sw_listed_frame), "it takes one's place");

bool sw_listing_needs_stack(void)
{
    const struct sw_registry *registry = sw_registry_in_use;
    const struct sw_vm_hook *hook = registry ? registry->hook : NULL;
    return hook && hook->loop;
}

bool sw_listing_read(struct stackweave_vm_stack *stack, void *to, uint64_t from, size_t size)
{
    if (sw_read(&stack->work->reader, from, to, size))
        return true;
    stack->listing->is_cut |= stack->work->is_full;
    return false;
}

bool sw_listing_add(struct stackweave_vm_stack *stack, uint64_t function, int line, uint64_t anchor)
{
    struct sw_listing *listing = stack->listing;
    size_t place = listing->count + 1;
    listing->is_cut |= listing->count == SW_LISTING_LIMIT;
    if (!listing->is_cut && place % FRAMES_IN_GRAIN == 0) {
        stack->next = sw_gather_make(stack->work, SW_LISTING_ADDRESS + place * sizeof *stack->next);
        listing->is_cut = !stack->next;
    }
    if (listing->is_cut)
        return false;
    const struct sw_registered *name = sw_registry_function(stack->registry, function);
    *stack->next++ = (struct sw_listed_frame){function, (uintptr_t)name, anchor, line};
    listing->count++;
    return true;
}

void sw_listing_take(struct sw_gather_work *work)
{
    struct sw_registry *registry = sw_registry_in_use;
    if (!registry)
        return;
    registry->users++;
    const struct sw_vm_hook *hook = registry->hook;
    struct sw_listing *listing = hook ? sw_gather_make(work, SW_LISTING_ADDRESS) : NULL;
    if (listing) {
        *listing = (struct sw_listing){.hook = (uintptr_t)hook};
        struct stackweave_vm_stack stack = {registry, work, listing,
                                            (struct sw_listed_frame *)(listing + 1)};
        if (hook->loop)
            sw_main_loop_list(&stack, hook);
        else
            hook->list(&stack, hook->data);
    }
    registry->users--;
}
