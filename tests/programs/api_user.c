/* api_user OUTPUT: the least that uses the library. It is both C and C++, and can be a plug-in. */
#include <stackweave.h>
#include <stdio.h>

/* The libraries have names like these inside, which must not clash. */
int sw_fail, xmalloc;

int main(int count, char **words)
{
    struct stackweave_options options = STACKWEAVE_OPTIONS_INIT;
    struct stackweave_error error;
    options.path = words[count - 1];
    options.flags = STACKWEAVE_PAUSED;
    if (stackweave_start(&options, &error) != 0 || stackweave_sample(&error) != 0) {
        puts(error.message);
        return 1;
    }
    puts(stackweave_version());
    return 0;
}
