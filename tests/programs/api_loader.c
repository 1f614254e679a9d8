/* api_loader PLUG-IN OUTPUT: unloads a plug-in that has left a recording running, and goes on. */
#include <dlfcn.h>
#include <signal.h>
#include <stddef.h>
#include <time.h>

int main(int count, char **words)
{
    void *plugin = dlopen(words[1], RTLD_NOW);
    int (*run)(int, char **) = plugin ? (int (*)(int, char **))dlsym(plugin, "main") : NULL;
    if (!run || run(count, words) != 0 || dlclose(plugin) != 0)
        return 1;
    if (dlopen(words[1], RTLD_NOW | RTLD_NOLOAD))
        return 2;
    for (clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;)
        raise(SIGURG);
    return 0;
}
