#include "vm/vm.h"

#include "base/alloc.h"
#include "vm/cpython/cpython.h"
#include "vm/custom/custom.h"
#include "vm/pypy/pypy.h"

static const struct sw_vm_kind *const kinds[] = {&sw_cpython_kind, &sw_pypy_kind, &sw_custom_kind};

struct sw_vm *sw_vm_find(struct sw_memory *memory, const struct sw_module *modules, size_t count,
                         struct sw_error *refusal)
{
    refusal->code = 0;
    refusal->message[0] = '\0';
    for (const struct sw_vm_kind *const *kind = kinds; kind < kinds + SW_COUNT(kinds); kind++) {
        struct sw_vm *vm = (*kind)->find(memory, modules, count, refusal);
        if (vm || refusal->message[0])
            return vm;
    }
    return NULL;
}
