/* The functions of stackweave/vm.h that set a VM's callbacks. */
#include "api/vm.h"

#include "capture/engines/handler_tables.h"
#include "tap/tap.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* The handlers of the parent's other threads never return here. */
static void after_fork(void)
{
    if (sw_registry_in_use)
        sw_registry_in_use->users = 0;
}

__attribute__((constructor)) static void load(void)
{
    pthread_atfork(NULL, NULL, after_fork);
}

/* Under `record --engine signal` the handler is another library's. Returns whether it is there. */
static bool tell_preloaded_handler(struct sw_registry *registry)
{
    sw_registry_adopter *adopt = (sw_registry_adopter *)dlsym(RTLD_DEFAULT, SW_REGISTRY_ADOPTER);
    if (!adopt)
        dlerror(); /* it is not the program's */
    return adopt && adopt(SW_REGISTRY_VERSION, registry);
}

static bool is_same(const struct sw_vm_hook *a, const struct sw_vm_hook *b)
{
    return a && a->loop == b->loop && a->sp_offset == b->sp_offset && a->identify == b->identify &&
           a->list == b->list && a->data == b->data && strcmp(a->name, b->name) == 0;
}

static int replace_hook(const struct sw_vm_hook *wanted)
{
    struct sw_registry *registry = sw_own_registry();
    if (!registry)
        return ENOMEM;
    const struct sw_vm_hook *old = registry->hook;
    const struct sw_vm_hook *hook = NULL;
    if (is_same(old, wanted)) {
        hook = old;
    } else if (wanted->loop || wanted->list) {
        void *room = sw_registry_allocate(registry, sizeof *hook);
        if (!room)
            return ENOMEM;
        hook = memcpy(room, wanted, sizeof *hook);
    }
    sw_registry_in_use = registry;
    /* The rows come first, so that no sample goes without. A later start makes them itself. */
    if ((tell_preloaded_handler(registry) || sw_tap_is_open()) && wanted->loop)
        sw_handler_tables_update(registry);
    old = atomic_exchange(&registry->hook, hook);
    return !old || old == hook || sw_handler_tables_await_users(registry) ? 0 : EBUSY;
}

static int set_hook(const char *vm_name, struct sw_vm_hook wanted)
{
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    snprintf(wanted.name, sizeof wanted.name, "%s", vm_name && *vm_name ? vm_name : "VM");
    int code = replace_hook(&wanted);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return code;
}

int stackweave_vm_set_main_loop(const char *vm_name, const void *loop, ptrdiff_t sp_offset,
                                stackweave_vm_identifier *identify, void *data)
{
    return set_hook(vm_name,
                    (struct sw_vm_hook){(uintptr_t)loop, sp_offset, identify, .data = data});
}

int stackweave_vm_set_lister(const char *vm_name, stackweave_vm_lister *list, void *data)
{
    return set_hook(vm_name, (struct sw_vm_hook){.list = list, .data = data});
}
