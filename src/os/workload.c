#include "os/workload.h"

#include "base/prefix.h"
#include "os/proc.h"

#include <stdio.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdef"

static void append(struct sw_workload *workload, const char *word)
{
    size_t used = strlen(workload->command);
    snprintf(workload->command + used, sizeof workload->command - used, " %s", word);
}

static const char *next_word(const char *word, const char *end)
{
    word += word < end ? strlen(word) + 1 : 0;
    return word < end ? word : end;
}

/* Passes over the interpreter's options to what it runs. */
static void append_script(struct sw_workload *workload, const char *word, const char *end)
{
    for (; word < end && word[0] == '-' && word[1]; word = next_word(word, end)) {
        const char *letter = word[1] == '-' ? NULL : strpbrk(word, "cmWXQ");
        const char *value = letter ? letter + 1 : NULL;
        if ((value && !*value) || strcmp(word, "--check-hash-based-pycs") == 0 ||
            strcmp(word, "--jit") == 0)
            value = word = next_word(word, end);
        if (!letter || !strchr("cm", *letter))
            continue;
        append(workload, *letter == 'c' ? "-c" : "-m");
        if (*letter == 'm' && value < end)
            append(workload, value);
        return;
    }
    if (word < end && *word)
        append(workload, basename(word));
}

void sw_workload_parse_command(struct sw_workload *workload, const char *arguments, size_t size)
{
    if (!size)
        return;
    /* A program that sets its title puts all of that in the first argument. */
    size_t length = strcspn(arguments, " :");
    const char *slash = memrchr(arguments, '/', length), *name = slash ? slash + 1 : arguments;
    snprintf(workload->command, sizeof workload->command, "%.*s", (int)(arguments + length - name),
             name);
    if (!arguments[length] &&
        (sw_text_starts_with(name, "python") || sw_text_starts_with(name, "pypy")))
        append_script(workload, next_word(arguments, arguments + size), arguments + size);
}

/* Every runtime names a container's group by its id, as in "docker-ID.scope" or plain "ID". */
static void find_container(struct sw_workload *workload, const char *group)
{
    if (strstr(group, "conmon-")) /* which watches the container from outside */
        return;
    for (size_t length; *group; group += length + !length)
        if ((length = strspn(group, HEX_DIGITS)) == sizeof workload->container - 1)
            memcpy(workload->container, group, length);
}

/* "podUID", or under systemd "kubepods-burstable-podUID.slice" with _ for each -. */
static void find_pod(struct sw_workload *workload, const char *group)
{
    enum {
        STATIC_POD_DIGITS = 32
    };
    const char *mark = sw_text_starts_with(group, "pod") ? group : strstr(group, "-pod");
    const char *uid = mark ? strchr(mark, 'd') + 1 : "";
    size_t length = strspn(uid, HEX_DIGITS "-_");
    if (length != sizeof workload->pod - 1 && length != STATIC_POD_DIGITS)
        return;
    for (size_t i = 0; i < length; i++)
        workload->pod[i] = (char)(uid[i] == '_' ? '-' : uid[i]);
    workload->pod[length] = '\0';
}

static void find_unit(struct sw_workload *workload, const char *group)
{
    const char *suffix = strrchr(group, '.');
    if (suffix && strcmp(suffix, ".service") == 0)
        snprintf(workload->unit, sizeof workload->unit, "%s", group);
}

/* The innermost of each kind wins. */
void sw_workload_parse_groups(struct sw_workload *workload, const char *text)
{
    SW_AUTO_FREE char *copy = sw_copy_text(text);
    for (char *rest = copy, *group; (group = strsep(&rest, "/\n"));) {
        find_container(workload, group);
        find_pod(workload, group);
        find_unit(workload, group);
    }
}

void sw_workload_read(struct sw_workload *workload, pid_t pid)
{
    *workload = (struct sw_workload){0};
    char arguments[4096];
    ssize_t size = sw_proc_read(pid, "cmdline", arguments, sizeof arguments);
    sw_workload_parse_command(workload, arguments, size > 0 ? (size_t)size : 0);
    SW_AUTO_FREE char *groups = sw_proc_read_all(pid, "cgroup");
    sw_workload_parse_groups(workload, groups ? groups : "");
}
