/* libstackweave: a program profiles itself, with its Python and C frames woven together.
 *
 *     struct stackweave_options options = STACKWEAVE_OPTIONS_INIT;
 *     struct stackweave_error error;
 *     options.path = "out.html";
 *     if (stackweave_start(&options, &error) != 0)
 *         fprintf(stderr, "%s\n", error.message);
 *     work();
 *     stackweave_stop(&error);
 *
 * A process has one recording at a time, of all its threads. Any thread may call any function, but
 * no signal handler may. None of them prints, or changes errno. While it records, the library runs
 * threads of its own and uses SIGURG. Build with `pkg-config --cflags --libs stackweave`. */
#ifndef STACKWEAVE_H
#define STACKWEAVE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define STACKWEAVE_API __attribute__((visibility("default")))

/* A function that takes one returns 0, or a positive errno value that is also left in `code`. The
 * pointer may be NULL. After a success the message is empty, or is a warning. The layout will
 * never change. */
struct stackweave_error {
    int code;
    char message[1020]; /* the cause, and perhaps a line on what to do */
};

enum stackweave_flag {
    STACKWEAVE_NO_NATIVE = 1 << 0, /* take no C frames */
    STACKWEAVE_MEMORY = 1 << 1,    /* follow resident memory too */
    STACKWEAVE_PAUSED = 1 << 2,    /* begin paused */
    STACKWEAVE_ASYNC = 1 << 3,     /* follow asyncio tasks */
    STACKWEAVE_NO_SOURCE = 1 << 4, /* keep no text of source lines in the recording */
    /* These say how stacks are shown, as do the program's flags of the same names. */
    STACKWEAVE_INTERNALS = 1 << 5,
    STACKWEAVE_THREADS = 1 << 6,
    STACKWEAVE_FULL_FILENAMES = 1 << 7,
    STACKWEAVE_FUNCTION = 1 << 8,
    STACKWEAVE_NO_LINE_NUMBERS = 1 << 9
};

/* Zero is every field's default. Later versions add fields only at the end, and `size` tells them
 * which ones a program knows. Nothing is kept of it after the call. */
struct stackweave_options {
    size_t size;        /* sizeof(struct stackweave_options) */
    const char *path;   /* the output, which appears whole or not at all */
    const char *format; /* as for `stackweave record -f`; or by the path's ending; or HTML */
    const char *mode;   /* "cpu", "wall" or "gil"; or all is recorded and "cpu" is shown */
    uint64_t flags;     /* of enum stackweave_flag */
    uint32_t rate_hz;   /* samples a second of each thread; or 1,000 */
    int fd;             /* the output if there is no path. It stays yours, and may be closed */
};

#define STACKWEAVE_OPTIONS_INIT                                                                    \
    {                                                                                              \
        sizeof(struct stackweave_options), NULL, NULL, NULL, 0, 0, 0                               \
    }

/* The library's version, such as "0.1.0". The text is static. */
STACKWEAVE_API const char *stackweave_version(void);

/* Starts to record. Samples stream to PATH.weave, which is what remains if the process is killed or
 * runs exec. A forked child is not recorded, and may start a recording of its own.
 * EALREADY: a recording is running. EINVAL: the options are wrong. */
STACKWEAVE_API int stackweave_start(const struct stackweave_options *options,
                                    struct stackweave_error *error);

/* Ends the recording and writes the output; `exit` does the same. If the output cannot be written,
 * the recording ends all the same, and the message says where its samples are kept.
 * ESRCH, here and below: no recording is running. */
STACKWEAVE_API int stackweave_stop(struct stackweave_error *error);

/* No thread is sampled from a pause to the next resume. They do not nest. */
STACKWEAVE_API int stackweave_pause(struct stackweave_error *error);
STACKWEAVE_API int stackweave_resume(struct stackweave_error *error);

/* Adds one sample of the calling thread, at the place of this call, even during a pause. */
STACKWEAVE_API int stackweave_sample(struct stackweave_error *error);

/* A function. Its texts are valid during the callback, and need not be printable or UTF-8.
 * Only the library makes one, and later versions add fields only at the end. */
struct stackweave_symbol {
    uint64_t address;
    uint64_t size; /* 0 if the file does not say */
    const char *name;
    const char *object; /* the path of its file, or "[vdso]" */
};

/* Returns 0 to go on, or anything else to end the list. */
typedef int stackweave_symbol_callback(const struct stackweave_symbol *symbol, void *context);

enum stackweave_symbol_flag {
    STACKWEAVE_DEMANGLE = 1 << 0 /* give names as a profile shows them */
};

/* Each calls back for every function, in order of address, each address once. Neither needs a
 * recording. A warning tells of anything that was left out.
 *
 * The first lists every object that a process has loaded; 0 is this one. */
STACKWEAVE_API int stackweave_symbols_of_process(int pid, uint64_t flags,
                                                 stackweave_symbol_callback *callback,
                                                 void *context, struct stackweave_error *error);

/* Of an ELF or Mach-O file. `architecture`, such as "arm64", chooses a slice of a universal file;
 * NULL takes this machine's, or else the first. ENOEXEC: it is no such file, or is damaged. */
STACKWEAVE_API int stackweave_symbols_of_file(const char *path, const char *architecture,
                                              uint64_t flags, stackweave_symbol_callback *callback,
                                              void *context, struct stackweave_error *error);

#ifdef __cplusplus
}
#endif

#endif
