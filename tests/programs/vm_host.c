/* Embeds Python under another name. It runs the script in argv[1] once it has been sent a byte, and
 * says when the interpreter is yet to start and when it has ended.
 *
 * With LIBRARY defined it loads the interpreter by dlopen. Otherwise it names the interpreter's
 * variables, so that a build that is not position-independent gets copies of them. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#ifdef LIBRARY
#define FIND(name) dlsym(dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL), #name)
#else
#define FIND(name) (void *)(name)
extern char PyCode_Type[], ROOT[];
void Py_Initialize(void);
void Py_Finalize(void);
int PyRun_SimpleString(const char *source);
void *volatile used[2];
#endif

static void stop(void)
{
    char byte;
    dprintf(1, "{\"pid\": %d, \"tid\": %d}\n", getpid(), getpid());
    if (read(0, &byte, 1) != 1)
        _exit(1);
}

int main(int count, char **arguments)
{
#ifndef LIBRARY
    used[0] = PyCode_Type;
    used[1] = ROOT;
#endif
    void (*initialize)(void) = FIND(Py_Initialize);
    void (*finalize)(void) = FIND(Py_Finalize);
    int (*run)(const char *) = FIND(PyRun_SimpleString);
    stop();
    initialize();
    run(arguments[count - 1]);
    finalize();
    stop();
    return 0;
}
