/* Runs a script in an embedded interpreter: embedder SCRIPT [LIBPYTHON].
 *
 * With a second argument it loads the interpreter by dlopen; without, it must be linked to one. */
#include <dlfcn.h>
#include <stdio.h>

__attribute__((noinline)) static int host_run_script(void *python, char **arguments)
{
    int (*python_main)(int, char **) = (int (*)(int, char **))dlsym(python, "Py_BytesMain");
    if (!python_main)
        return 1;
    return python_main(2, arguments) != 0;
}

int main(int count, char **arguments)
{
    void *python = dlopen(count > 2 ? arguments[2] : NULL, RTLD_NOW | RTLD_GLOBAL);
    if (!python) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    return host_run_script(python, arguments);
}
