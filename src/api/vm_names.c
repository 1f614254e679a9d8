/* The functions of stackweave/vm.h that are safe in a signal handler. */
#include "api/vm.h"

#include "tap/listing.h"
#include "vm/custom/code_names.h"

#include <errno.h>

__attribute__((used, section(SW_REGISTRY_SECTION))) static struct sw_registry_sign sign = {
    .version = SW_REGISTRY_VERSION};

struct sw_registry *sw_own_registry(void)
{
    return sw_registry_open(&sign);
}

int stackweave_vm_add_frame(struct stackweave_vm_stack *stack, uintptr_t function, int line,
                            const void *anchor)
{
    if (!function)
        return EINVAL;
    return sw_listing_add(stack, function, line, (uintptr_t)anchor) ? 0 : ENOSPC;
}

int stackweave_vm_read(struct stackweave_vm_stack *stack, void *to, const void *from, size_t size)
{
    return sw_listing_read(stack, to, (uintptr_t)from, size) ? 0 : EFAULT;
}

int stackweave_vm_name_function(uintptr_t function, const char *name, const char *file, int line)
{
    if (!function || !name)
        return EINVAL;
    struct sw_registry *registry = sw_own_registry();
    return registry && sw_registry_name_function(registry, function, name, file, line) ? 0 : ENOMEM;
}

int stackweave_vm_is_named(uintptr_t function)
{
    return sign.registry && sw_registry_function(sign.registry, function);
}

static int add_code(const void *start, size_t size, const char *name, const char *file, int line)
{
    if (!start || size > SW_CODE_RANGE_LIMIT)
        return EINVAL;
    struct sw_registry *registry = sw_own_registry();
    return registry && sw_registry_add_code(registry, (uintptr_t)start, size, name, file, line)
               ? 0
               : ENOMEM;
}

int stackweave_vm_name_code(const void *start, size_t size, const char *name, const char *file,
                            int line)
{
    return name && size ? add_code(start, size, name, file, line) : EINVAL;
}

int stackweave_vm_hide_code(const void *start, size_t size)
{
    return add_code(start, size, NULL, NULL, 0);
}
