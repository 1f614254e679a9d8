/* The wheel's `stackweave` command, which runs the program that is inside the package.
 *
 * The program must stay there, beside the libraries that it was bundled with, and an entry point in
 * Python would add an interpreter's start to every call. */
#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Where installers put packages, from the folder of commands. The last is for `pip --target`. */
static const char *const package_folders[] = {"../lib*/python*/*-packages", ".."};

/* Interpreters may share a folder of commands, so the version tells which package is ours. */
static void run_from(const char *commands, const char *packages, char **words)
{
    char pattern[2 * PATH_MAX + 256], *end = pattern;
    for (const char *letter = commands; *letter; letter++) {
        if (strchr("\\*?[", *letter))
            *end++ = '\\';
        *end++ = *letter;
    }
    snprintf(end, pattern + sizeof pattern - end, "/%s/stackweave-" SW_VERSION ".dist-info",
             packages);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char program[PATH_MAX];
        snprintf(program, sizeof program, "%s/stackweave/bin/stackweave",
                 dirname(found.gl_pathv[i]));
        execv(program, words);
        fprintf(stderr, "stackweave: cannot run %s: %s\n", program, strerror(errno));
    }
    globfree(&found);
}

int main(int count, char **words)
{
    (void)count;
    char own[PATH_MAX];
    const char *commands = realpath("/proc/self/exe", own) ? dirname(own) : NULL;
    for (size_t i = 0; commands && i < sizeof package_folders / sizeof *package_folders; i++)
        run_from(commands, package_folders[i], words);
    fputs("stackweave: this command finds no package of version " SW_VERSION " to run.\n"
          "Install it again, or use `python -m stackweave`.\n",
          stderr);
    return EXIT_FAILURE;
}
