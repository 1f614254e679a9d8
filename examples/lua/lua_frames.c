/* No function of Lua's may be called in a signal handler, not even lua_getinfo: the stack that it
 * reads may have just been freed by a reallocation, and a new frame is linked in before it is
 * complete. So this file has copies of Lua's private structures, reads them with
 * stackweave_vm_read, which cannot fault, and checks what it gets. */
#include "lua_frames.h"

#include <stackweave/vm.h>

#include <lauxlib.h>
#include <stdatomic.h>
#include <string.h>

enum {
    IS_C = 1 << 1,     /* CIST_C */
    IS_FRESH = 1 << 2, /* CIST_FRESH: luaV_execute was called for it */
    LUA_CLOSURE = 0x46,
    LINE_SPACING = 128, /* instructions between absolute lines, at most */
    DEPTH_LIMIT = 20000,
    PATH_LIMIT = 256,
    UNREADABLE = 1, /* a virtual address; the others are even */
};

/* The beginnings of lua_State, CallInfo, TValue, LClosure, Proto and TString. */
struct state {
    char unused[32];
    const struct call *call;
};

struct call {
    const struct value *function, *top;
    const struct call *previous, *next;
    const uint32_t *saved_pc;
    char unused[22];
    uint16_t status;
};

struct value {
    const struct closure *closure;
    uint8_t type;
};

struct closure {
    char unused[24];
    const struct prototype *prototype;
};

struct prototype {
    char unused_head[28];
    int line_count, unused_counts[2], absolute_count, first_line, last_line;
    const void *constants;
    const uint32_t *code;
    const void *unused_tables[2];
    const int8_t *line_steps;
    const struct absolute_line {
        int pc, line;
    } * absolute_lines;
    const void *variables;
    const struct string *source;
};

struct string {
    char unused[24];
    char text[];
};

/* A call of luaV_execute, which runs the Lua frames from `base` up to the next C function. It lies
 * on the C stack, and so is their anchor. It also tells which coroutine is running. */
struct run {
    const struct run *older;
    const struct state *state;
    const struct call *base;
};

static _Thread_local __attribute__((tls_model("initial-exec"))) const struct run *_Atomic runs;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
void __real_luaV_execute(const struct state *state, const struct call *call);
void __wrap_luaV_execute(const struct state *state, const struct call *call);
_Noreturn void __real___longjmp_chk(void *target, int value);
_Noreturn void __wrap___longjmp_chk(void *target, int value);
_Noreturn void __wrap__longjmp(void *target, int value);

void __wrap_luaV_execute(const struct state *state, const struct call *call)
{
    struct run run = {runs, state, call};
    while (!(run.base->status & IS_FRESH)) /* a coroutine is being resumed */
        run.base = run.base->previous;
    atomic_store_explicit(&runs, &run, memory_order_release);
    __real_luaV_execute(state, call);
    atomic_store_explicit(&runs, run.older, memory_order_release);
}

/* Errors and yields jump over runs. Lua keeps the target on the stack, so these lie below it. */
void __wrap___longjmp_chk(void *target, int value)
{
    while (runs && (uintptr_t)runs < (uintptr_t)target)
        runs = runs->older;
    __real___longjmp_chk(target, value);
}

void __wrap__longjmp(void *target, int value)
{
    __wrap___longjmp_chk(target, value);
}
// NOLINTEND(bugprone-reserved-identifier)

/* Without a stack it is outside the handler, where pointers are good. */
static bool fetch(struct stackweave_vm_stack *stack, void *to, const void *from, size_t size)
{
    return stack ? stackweave_vm_read(stack, to, from, size) == 0 : memcpy(to, from, size) == to;
}

#define FETCH(stack, to, from) fetch(stack, to, from, sizeof *(to))

/* Returns its virtual address. A collected function's place is soon another's, so more goes into
 * that than the place. */
static uintptr_t read_closure(struct stackweave_vm_stack *stack, const struct closure *address,
                              struct prototype *prototype)
{
    struct closure closure;
    if (!FETCH(stack, &closure, address) || !FETCH(stack, prototype, closure.prototype))
        return UNREADABLE;
    uintptr_t origin = (uintptr_t)prototype->source * 65537 + (unsigned)prototype->first_line;
    return ((uintptr_t)closure.prototype ^ origin * 0x9e3779b97f4a7c15U) << 1;
}

static uintptr_t read_function(struct stackweave_vm_stack *stack, const struct call *call,
                               struct prototype *prototype)
{
    struct value value;
    return FETCH(stack, &value, call->function) && value.type == LUA_CLOSURE
               ? read_closure(stack, value.closure, prototype)
               : UNREADABLE;
}

static int line_at(struct stackweave_vm_stack *stack, const struct prototype *prototype,
                   const uint32_t *saved_pc)
{
    uintptr_t pc = ((uintptr_t)saved_pc - (uintptr_t)prototype->code) / sizeof *saved_pc - 1;
    if (pc >= (unsigned)prototype->line_count)
        return 0;
    struct absolute_line base = {-1, prototype->first_line}, next;
    for (int i = pc < LINE_SPACING ? 0 : (int)pc / LINE_SPACING - 1;
         i < prototype->absolute_count && FETCH(stack, &next, prototype->absolute_lines + i) &&
         next.pc > base.pc && next.pc <= (int)pc;
         i++)
        base = next;
    int8_t steps[LINE_SPACING];
    size_t count = pc - base.pc;
    if (count > sizeof steps || !fetch(stack, steps, prototype->line_steps + base.pc + 1, count))
        return 0;
    unsigned line = base.line;
    for (size_t i = 0; i < count; i++)
        line += steps[i];
    return (int)line;
}

static void name_function(struct stackweave_vm_stack *stack, uintptr_t function,
                          const struct prototype *prototype, const char *name)
{
    char source[PATH_LIMIT] = "";
    for (size_t i = 0; prototype->source && i + 1 < sizeof source; i++)
        if (!FETCH(stack, &source[i], prototype->source->text + i) || !source[i])
            break;
    const char *file = source[0] == '@' || source[0] == '=' ? source + 1 : "[string]";
    char digits[12] = "", *first = digits + sizeof digits - 1; /* snprintf is not signal-safe */
    for (unsigned line = prototype->first_line; line; line /= 10)
        *--first = (char)('0' + line % 10);
    char place[sizeof "function@" + sizeof digits] = "function@";
    if (!name)
        name = *first ? strncat(place, first, sizeof digits) : "main chunk";
    stackweave_vm_name_function(function, name, file, prototype->first_line);
}

/* The interpreter keeps the pc in a register, and saves it only where it may call or fail. So the
 * saved one of a frame that is running may be lines behind, and is not used. */
static bool add_frame(struct stackweave_vm_stack *stack, const struct call *call, bool is_running,
                      const struct run *run)
{
    struct prototype prototype;
    uintptr_t function = read_function(stack, call, &prototype);
    if (function != UNREADABLE && !stackweave_vm_is_named(function))
        name_function(stack, function, &prototype, NULL);
    int line =
        function == UNREADABLE || is_running ? 0 : line_at(stack, &prototype, call->saved_pc);
    return stackweave_vm_add_frame(stack, function, line, run) == 0;
}

/* The run's innermost frame, from `at` down; NULL if it has none left. Frames above it are C
 * functions', or are about to get a run of their own. */
static const struct call *find_top(struct stackweave_vm_stack *stack, const struct run *run,
                                   const struct call *at)
{
    const struct call *top = at;
    struct call call;
    for (int depth = 0; at != run->base && depth < DEPTH_LIMIT; depth++, at = call.previous) {
        if (!at || !FETCH(stack, &call, at))
            return NULL;
        if (call.status & (IS_C | IS_FRESH))
            top = call.previous;
    }
    return top;
}

static bool is_first_of_its_state(const struct run *run)
{
    const struct run *older = run->older;
    while (older && older->state != run->state)
        older = older->older;
    return !older;
}

/* A resumed coroutine also has frames that no C function runs yet; they go with its first run. */
static bool add_run(struct stackweave_vm_stack *stack, const struct run *run,
                    const struct call **from)
{
    bool goes_to_bottom = is_first_of_its_state(run);
    struct call call;
    for (const struct call *at = find_top(stack, run, *from); at && FETCH(stack, &call, at);
         at = call.previous) {
        if (!(call.status & IS_C) && !add_frame(stack, &call, at == run->state->call, run))
            return false;
        *from = call.previous;
        if (at == run->base && !goes_to_bottom)
            break;
    }
    return true;
}

static void list(struct stackweave_vm_stack *stack, void *unused)
{
    (void)unused;
    const struct state *state = NULL; /* lives for as long as it has a run */
    const struct call *from = NULL;
    for (const struct run *run = runs; run; state = run->state, run = run->older) {
        if (run->state != state)
            from = run->state->call;
        if (!add_run(stack, run, &from))
            return;
    }
}

void lua_frames_name(lua_State *state, int index, const char *name)
{
    if (!lua_isfunction(state, index) || lua_iscfunction(state, index))
        return;
    struct prototype prototype;
    uintptr_t function = read_closure(NULL, lua_topointer(state, index), &prototype);
    if (function != UNREADABLE)
        name_function(NULL, function, &prototype, name);
}

/* Compares what we read of its caller with what Lua says. */
static int check_layout(lua_State *state)
{
    lua_Debug truth;
    struct prototype prototype;
    const struct call *own = ((const struct state *)state)->call;
    lua_pushboolean(state,
                    lua_getstack(state, 1, &truth) && lua_getinfo(state, "Sl", &truth) &&
                        (const void *)truth.i_ci == own->previous && own->status & IS_C && runs &&
                        runs->base == own->previous->previous &&
                        read_function(NULL, own->previous, &prototype) != UNREADABLE &&
                        prototype.source->text == truth.source &&
                        prototype.first_line == truth.linedefined &&
                        line_at(NULL, &prototype, own->previous->saved_pc) == truth.currentline);
    return 1;
}

bool lua_frames_register(lua_State *state)
{
    /* Lua's own names for these are hidden only from a shared library. */
    extern void luaD_call(void), luaD_callnoyield(void), luaD_precall(void), luaD_pretailcall(void),
        luaD_pcall(void), luaD_rawrunprotected(void);
    const void *const plumbing[] = {
        __wrap_luaV_execute, __real_luaV_execute, luaD_call,  luaD_callnoyield,
        luaD_precall,        luaD_pretailcall,    luaD_pcall, luaD_rawrunprotected,
        lua_callk,           lua_pcallk,
    };
    luaL_loadstring(state, "local check = ...\n"
                           "local function inner()\n\n return (check()) end\n"
                           "return (inner())");
    lua_pushcfunction(state, check_layout);
    bool is_as_expected = lua_pcall(state, 1, 1, 0) == LUA_OK && lua_toboolean(state, -1);
    lua_pop(state, 1);
    if (!is_as_expected)
        return false;
    for (size_t i = 0; i < sizeof plumbing / sizeof *plumbing; i++)
        stackweave_vm_hide_code(plumbing[i], 0);
    stackweave_vm_name_function(UNREADABLE, "[unreadable Lua frame]", NULL, 0);
    return stackweave_vm_set_lister(LUA_RELEASE, list, NULL) == 0;
}
