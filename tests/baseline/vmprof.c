/* vmprof PATH: calls all of stackweave/vmprof.h, and spins until it has been sampled often. */
#include <stackweave/vmprof.h>

#include <signal.h>

enum {
    ENOUGH = 20,
};

static volatile sig_atomic_t seen;
static char function[2];

static void *get_virtual_ip(void *code)
{
    seen++;
    return code;
}

__attribute__((noipa)) static char *stack_pointer(void)
{
    return __builtin_dwarf_cfa();
}

__attribute__((noipa)) static void spin(void)
{
    while (seen < ENOUGH)
        ;
}

__attribute__((noipa)) static void evaluate(void *code)
{
    void *volatile stored = code;
    vmprof_set_mainloop(evaluate, (char *)&stored - stack_pointer(), get_virtual_ip);
    spin();
    (void)stored;
}

int main(int count, char **words)
{
    vmprof_register_virtual_function("py:job:3:a.py", function, function + 1);
    vmprof_enable(words[count - 1], 1000);
    evaluate(function);
    vmprof_disable();
    return vmprof_mainloop_func != evaluate;
}
