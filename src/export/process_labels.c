#include "export/process_labels.h"

#include <stdio.h>
#include <string.h>

static char *base_name(char *path)
{
    size_t length = strlen(path);
    while (length && strchr("/:'\"", path[length - 1])) /* as in "gunicorn: worker" */
        path[--length] = 0;
    char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path + strspn(path, "'\"");
}

/* Reads an interpreter's options. Returns NULL if it runs neither a script nor a module. */
static const char *find_script(char **rest)
{
    for (char *word; (word = strtok_r(NULL, " ", rest));) {
        if (*word != '-')
            return base_name(word);
        if (!word[1])
            return NULL;
        if (word[1] == '-') {
            if (strcmp(word, "--check-hash-based-pycs") == 0 || strcmp(word, "--jit") == 0)
                strtok_r(NULL, " ", rest);
            continue;
        }
        const char *option = strpbrk(word, "cmQWX");
        if (!option)
            continue;
        if (*option == 'c')
            return NULL;
        const char *value = option[1] ? option + 1 : strtok_r(NULL, " ", rest);
        if (*option == 'm')
            return value;
    }
    return NULL;
}

static void name_service(sw_attributes *labels, const char *command)
{
    SW_AUTO_FREE char *copy = sw_copy_text(command);
    char *rest, *first = strtok_r(copy, " ", &rest);
    sw_attributes_set(labels, SW_LABEL_SERVICE, "unknown_service");
    if (!first)
        return;
    const char *program = base_name(first);
    sw_attributes_set(labels, SW_LABEL_SERVICE, program);
    if (strncmp(program, "python", 6) == 0 || strncmp(program, "pypy", 4) == 0)
        sw_attributes_set(labels, SW_LABEL_SERVICE, find_script(&rest));
}

void sw_process_labels_set(sw_attributes *labels, const struct sw_profile *profile, uint32_t index)
{
    const struct sw_profile_process *process = &profile->processes.items[index];
    name_service(labels, sw_strings_get(&profile->strings, process->command));
    char pid[16];
    snprintf(pid, sizeof pid, "%d", process->pid);
    sw_attributes_set(labels, SW_LABEL_PID, pid);
    SW_AUTO_FREE char *runtime = sw_copy_text(sw_strings_get(&profile->strings, process->runtime));
    char *version = runtime;
    sw_attributes_set(labels, "process.runtime.name", strsep(&version, " "));
    sw_attributes_set(labels, "process.runtime.version", version);
}
