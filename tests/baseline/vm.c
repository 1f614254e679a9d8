/* vm PATH: calls all of stackweave/vm.h, and takes one sample in each way of telling frames. */
#include <stackweave/vm.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), exit(1)))
#define APART __attribute__((noipa))

enum {
    LOOPED = 0x100,
    LISTED,
};

static ptrdiff_t offset;
static const void *anchor;

APART static void leaf(void)
{
    CHECK(stackweave_sample(NULL) == 0);
}

APART static void hidden(void)
{
    leaf();
    __asm__ volatile("");
}

APART static char *stack_pointer(void)
{
    return __builtin_dwarf_cfa();
}

APART static void loop(const uintptr_t *function)
{
    const uintptr_t *volatile stored = function;
    offset = (char *)&stored - stack_pointer();
    if (function)
        hidden();
    (void)stored;
}

static uintptr_t identify(void *argument, void *data)
{
    return data == &offset ? *(const uintptr_t *)argument : 0;
}

APART static void dispatch(void)
{
    uintptr_t function = LISTED;
    anchor = &function;
    leaf();
    anchor = NULL;
}

static void list(struct stackweave_vm_stack *stack, void *data)
{
    uintptr_t function;
    if (data == &anchor && stackweave_vm_read(stack, &function, NULL, sizeof function) == EFAULT &&
        stackweave_vm_read(stack, &function, anchor, sizeof function) == 0)
        stackweave_vm_add_frame(stack, function, 23, anchor);
}

int main(int count, char **words)
{
    static const char generated[16];
    CHECK(count == 2 && !stackweave_vm_is_named(LOOPED));
    CHECK(stackweave_vm_name_function(LOOPED, "looped", "a.vm", 10) == 0);
    CHECK(stackweave_vm_name_function(LISTED, "listed", "a.vm", 20) == 0);
    CHECK(stackweave_vm_is_named(LOOPED));
    CHECK(stackweave_vm_name_code(generated, sizeof generated, "generated", NULL, 0) == 0);
    CHECK(stackweave_vm_hide_code(hidden, 0) == 0);

    loop(NULL);
    CHECK(stackweave_vm_set_main_loop("Loop 1.0", loop, offset, identify, &offset) == 0);
    struct stackweave_options options = STACKWEAVE_OPTIONS_INIT;
    options.path = words[1];
    options.flags = STACKWEAVE_PAUSED;
    CHECK(stackweave_start(&options, NULL) == 0);
    loop(&(uintptr_t){LOOPED});

    CHECK(stackweave_vm_set_lister("List 1.0", list, &anchor) == 0);
    dispatch();
    CHECK(stackweave_stop(NULL) == 0);
    return 0;
}
