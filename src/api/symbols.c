#include "api/outcome.h"
#include "capture/loaded_functions.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct request {
    uint64_t flags;
    stackweave_symbol_callback *callback;
    void *context;
};

static bool check(struct request request, bool has_subject, struct sw_error *error)
{
    if (!has_subject || !request.callback)
        return sw_fail_with(error, EINVAL, "listing symbols needs a %s",
                            has_subject ? "callback" : "path or a process id");
    return !(request.flags & ~(uint64_t)STACKWEAVE_DEMANGLE) ||
           sw_fail_with(error, EINVAL, "the only flag for symbols is STACKWEAVE_DEMANGLE");
}

/* The remarks become the warning. */
static void hand_over(struct sw_functions *functions, struct request request,
                      struct sw_error *warning)
{
    sw_functions_finish(functions);
    if (request.flags & STACKWEAVE_DEMANGLE)
        sw_functions_demangle(functions);
    SW_VECTOR_EACH (function, &functions->items) {
        struct stackweave_symbol symbol = {function->address, function->size, function->name,
                                           function->object};
        if (request.callback(&symbol, request.context))
            break;
    }
    SW_VECTOR_EACH (remark, &functions->remarks) {
        size_t used = strlen(warning->message);
        snprintf(warning->message + used, sizeof warning->message - used, "%s%s", used ? "\n" : "",
                 *remark);
    }
}

/* Of the process, unless there is a path. */
static int list(pid_t pid, const char *path, const char *architecture, struct request request,
                struct stackweave_error *outcome)
{
    int saved_errno = errno;
    struct sw_functions functions = {0};
    struct sw_error report = {0};
    bool listed = check(request, path || pid > 0, &report) &&
                  (path ? sw_functions_of_file(&functions, path, architecture, &report)
                        : sw_functions_of_process(&functions, pid, &report));
    if (listed)
        hand_over(&functions, request, &report);
    sw_functions_free(&functions);
    int code = sw_outcome(listed, &report, outcome);
    errno = saved_errno;
    return code;
}

int stackweave_symbols_of_process(int pid, uint64_t flags, stackweave_symbol_callback *callback,
                                  void *context, struct stackweave_error *error)
{
    return list(pid ? pid : getpid(), NULL, NULL, (struct request){flags, callback, context},
                error);
}

int stackweave_symbols_of_file(const char *path, const char *architecture, uint64_t flags,
                               stackweave_symbol_callback *callback, void *context,
                               struct stackweave_error *error)
{
    return list(0, path, architecture, (struct request){flags, callback, context}, error);
}
