/* profiling PATH OTHER_PATH: calls all of stackweave.h. Two samples go to the first, by its path,
 * and one to the second, by a descriptor. */
#include <stackweave.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), exit(1)))

static struct stackweave_error error;

__attribute__((noipa)) static void marked(void)
{
    CHECK(stackweave_sample(&error) == 0);
}

static int find_marked(const struct stackweave_symbol *symbol, void *context)
{
    if (strcmp(symbol->name, "marked") != 0)
        return 0;
    CHECK(symbol->size > 0 && strstr(symbol->object, "profiling"));
    *(uint64_t *)context = symbol->address;
    return 1;
}

static void list_symbols(const char *program)
{
    uint64_t loaded = 0, in_file = 0;
    CHECK(stackweave_symbols_of_process(0, 0, find_marked, &loaded, &error) == 0);
    CHECK(loaded == (uintptr_t)marked);
    CHECK(stackweave_symbols_of_file(program, NULL, STACKWEAVE_DEMANGLE, find_marked, &in_file,
                                     &error) == 0);
    CHECK(in_file && in_file % 4096 == loaded % 4096);
}

int main(int count, char **words)
{
    CHECK(count == 3 && stackweave_version()[0]);
    CHECK(stackweave_stop(&error) == ESRCH && error.code == ESRCH && error.message[0]);
    CHECK(stackweave_pause(NULL) == ESRCH && stackweave_resume(NULL) == ESRCH);

    struct stackweave_options options = STACKWEAVE_OPTIONS_INIT;
    CHECK(stackweave_start(&options, &error) == EINVAL);
    options.path = words[1];
    options.mode = "wall";
    options.rate_hz = 250;
    options.flags = STACKWEAVE_PAUSED | STACKWEAVE_MEMORY | STACKWEAVE_NO_SOURCE;
    CHECK(stackweave_start(&options, &error) == 0);
    CHECK(stackweave_start(&options, &error) == EALREADY);
    marked();
    marked();
    CHECK(stackweave_stop(&error) == 0);

    struct stackweave_options other = STACKWEAVE_OPTIONS_INIT;
    other.fd = open(words[2], O_WRONLY | O_CREAT, 0600);
    other.format = "raw";
    other.flags = STACKWEAVE_PAUSED | STACKWEAVE_THREADS | STACKWEAVE_NO_LINE_NUMBERS;
    CHECK(stackweave_start(&other, &error) == 0 && close(other.fd) == 0);
    marked();
    CHECK(stackweave_stop(&error) == 0);

    list_symbols(words[0]);
    return 0;
}
