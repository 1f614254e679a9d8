/* api_symbols FILE: lists the file's functions through the library, and then looks for its own. */
#include "stackweave.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int main(int count, char **words);

struct search {
    int found, calls_after;
};

static int print(const struct stackweave_symbol *symbol, void *context)
{
    fprintf(context, "%" PRIx64 " %" PRIx64 " %s %s\n", symbol->address, symbol->size, symbol->name,
            symbol->object);
    return 0;
}

static int stop_at_main(const struct stackweave_symbol *symbol, void *context)
{
    struct search *search = context;
    search->calls_after += search->found;
    search->found |= symbol->address == (uintptr_t)main && strcmp(symbol->name, "main") == 0;
    return search->found;
}

int main(int count, char **words)
{
    struct stackweave_error error = {0};
    struct search search = {0};
    if (count != 2 ||
        stackweave_symbols_of_file(words[1], NULL, STACKWEAVE_DEMANGLE, print, stdout, &error) ||
        stackweave_symbols_of_process(0, 0, stop_at_main, &search, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("own main: %d calls after it: %d\n", search.found, search.calls_after);
    printf("refused: %d %d %d %d\n",
           stackweave_symbols_of_file("/no/such/file", NULL, 0, print, stdout, NULL),
           stackweave_symbols_of_file("/", NULL, 0, print, stdout, NULL),
           stackweave_symbols_of_file(NULL, NULL, 0, print, stdout, NULL),
           stackweave_symbols_of_process(0, 2, print, stdout, NULL));
    return 0;
}
