#include "jitlog/query.h"

#include "base/clip.h"
#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

enum {
    LENGTH_LIMIT = 4096,
    DEPTH_LIMIT = 64,
    SHOWN_BEFORE = 50, /* columns of a wrong query, on either side of the fault */
    SHOWN_AFTER = 26,
};

enum action {
    LOOPS,
    BRIDGES,
    ENTRIES,
    ABORTED,
    OP,
    FUNC,
    FILE_NAME,
    HOT,
    ID,
    NOT,
    AND,
    OR,
};

static const struct term {
    const char *name;
    enum {
        NOTHING,
        TEXT,
        NUMBER
    } takes;
    const char *example;
} terms[] = {
    [LOOPS] = {.name = "loops"},
    [BRIDGES] = {.name = "bridges"},
    [ENTRIES] = {.name = "entries"},
    [ABORTED] = {.name = "aborted"},
    [OP] = {"op", TEXT, "op(\"int_add\")"},
    [FUNC] = {"func", TEXT, "func(\"main\")"},
    [FILE_NAME] = {"file", TEXT, "file(\"app.py\")"},
    [HOT] = {"hot", NUMBER, "hot(1000)"},
    [ID] = {"id", NUMBER, "id(7)"},
};

struct step {
    enum action action;
    char *text;
    uint64_t number;
};

/* Operands come before their operator. */
struct sw_jit_query {
    SW_VECTOR(struct step) steps;
};

struct parser {
    const char *text, *at;
    int depth;
    struct sw_jit_query *query;
    struct sw_error *error;
};

__attribute__((format(printf, 3, 4))) static bool point_at(const struct parser *parser,
                                                           const char *at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *cause = sw_format_list(format, arguments);
    va_end(arguments);
    SW_AUTO_FREE char *start = sw_format_text("%.*s", (int)(at - parser->text), parser->text);
    SW_AUTO_FREE char *printable_start = sw_text_printable(start), *rest = sw_text_printable(at);
    SW_AUTO_FREE char *before = sw_text_clip_start(printable_start, SHOWN_BEFORE);
    SW_AUTO_FREE char *after =
        sw_text_clip_end(rest, SHOWN_AFTER + SHOWN_BEFORE - sw_text_width(before));
    return sw_fail(parser->error, "wrong query: %s\n%s%s\n%*s^", cause, before, after,
                   (int)sw_text_width(before), "");
}

static bool is_word_part(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static char peek(struct parser *parser)
{
    parser->at += strspn(parser->at, " \t\r\n");
    return *parser->at;
}

static bool accept(struct parser *parser, const char *token)
{
    size_t length = strlen(token);
    if (!peek(parser) || strncmp(parser->at, token, length) != 0 ||
        (is_word_part(*token) && is_word_part(parser->at[length])))
        return false;
    parser->at += length;
    return true;
}

static bool emit(struct parser *parser, enum action action)
{
    SW_VECTOR_PUSH(&parser->query->steps, (struct step){.action = action});
    return true;
}

static bool parse_text(struct parser *parser, const struct term *term, struct step *step)
{
    char quote = peek(parser);
    const char *start = parser->at;
    if (quote != '"' && quote != '\'')
        return point_at(parser, start, "%s needs text in straight quotes, as in %s", term->name,
                        term->example);
    char *to = step->text = sw_alloc(strlen(start), 1);
    for (parser->at++; *parser->at != quote; *to++ = *parser->at++) {
        if (!*parser->at)
            return point_at(parser, start, "this quote is never closed");
        if (*parser->at == '\\' && parser->at[1] && strchr("\\\"'", parser->at[1]))
            parser->at++;
    }
    parser->at++;
    return true;
}

static bool parse_number(struct parser *parser, const struct term *term, struct step *step)
{
    bool has_digit = isdigit((unsigned char)peek(parser));
    const char *start = parser->at;
    for (; isdigit((unsigned char)*parser->at) || *parser->at == '_'; parser->at++)
        if (*parser->at != '_' &&
            (__builtin_mul_overflow(step->number, 10, &step->number) ||
             __builtin_add_overflow(step->number, *parser->at - '0', &step->number)))
            return point_at(parser, start, "this number is too large");
    return (has_digit && !is_word_part(*parser->at) && *parser->at != '.') ||
           point_at(parser, start, "%s needs a whole number, as in %s", term->name, term->example);
}

static bool parse_term(struct parser *parser)
{
    const struct term *term = terms;
    while (term < terms + SW_COUNT(terms) && !accept(parser, term->name))
        term++;
    if (term == terms + SW_COUNT(terms))
        return point_at(parser, parser->at,
                        "%s; the terms are loops, bridges, entries, aborted, "
                        "op(\"TEXT\"), func(\"TEXT\"), file(\"TEXT\"), hot(N) and id(N)",
                        is_word_part(peek(parser)) ? "unknown term" : "a term is missing");
    emit(parser, term - terms);
    struct step *step = &parser->query->steps.items[parser->query->steps.count - 1];
    if (!term->takes)
        return peek(parser) != '(' ||
               point_at(parser, parser->at, "%s takes no parentheses", term->name);
    if (!accept(parser, "("))
        return point_at(parser, parser->at, "`(` is missing, as in %s", term->example);
    return (term->takes == TEXT ? parse_text : parse_number)(parser, term, step) &&
           (accept(parser, ")") ||
            point_at(parser, parser->at, "`)` is missing, as in %s", term->example));
}

static bool parse_either(struct parser *parser);

/* NOLINTBEGIN(misc-no-recursion): the depth is limited */
static bool parse_group(struct parser *parser)
{
    const char *opening = parser->at - 1;
    if (++parser->depth > DEPTH_LIMIT)
        return point_at(parser, opening, "parentheses nest at most %d deep", DEPTH_LIMIT);
    if (!parse_either(parser))
        return false;
    parser->depth--;
    if (!peek(parser))
        return point_at(parser, opening, "this `(` is never closed");
    return accept(parser, ")") || point_at(parser, parser->at, "`&`, `|` or `)` is missing");
}

static bool parse_operand(struct parser *parser)
{
    bool is_negated = false;
    while (accept(parser, "!") || accept(parser, "~") || accept(parser, "not"))
        is_negated = !is_negated;
    return (accept(parser, "(") ? parse_group(parser) : parse_term(parser)) &&
           (!is_negated || emit(parser, NOT));
}

static bool parse_both(struct parser *parser)
{
    bool parsed = parse_operand(parser);
    while (parsed && (accept(parser, "&&") || accept(parser, "&") || accept(parser, "and")))
        parsed = parse_operand(parser) && emit(parser, AND);
    return parsed;
}

static bool parse_either(struct parser *parser)
{
    bool parsed = parse_both(parser);
    while (parsed && (accept(parser, "||") || accept(parser, "|") || accept(parser, "or")))
        parsed = parse_both(parser) && emit(parser, OR);
    return parsed;
}
/* NOLINTEND(misc-no-recursion) */

static bool parse_whole(struct parser *parser)
{
    if (strlen(parser->text) > LENGTH_LIMIT)
        return point_at(parser, parser->text + LENGTH_LIMIT, "it has over %d bytes", LENGTH_LIMIT);
    if (!parse_either(parser))
        return false;
    if (peek(parser) == ')')
        return point_at(parser, parser->at, "this `)` closes nothing");
    return !peek(parser) || point_at(parser, parser->at, "`&` or `|` is missing");
}

struct sw_jit_query *sw_jit_query_parse(const char *text, struct sw_error *error)
{
    struct parser parser = {text, text, .query = SW_NEW(struct sw_jit_query), .error = error};
    if (parse_whole(&parser))
        return parser.query;
    sw_jit_query_free(parser.query);
    return NULL;
}

struct search {
    const struct sw_jit_forest *forest;
    const struct step *step;
    uint8_t *answers; /* by string: 0 until it is asked about, then 1 for no and 2 for yes */
};

static bool contains(const struct search *search, uint32_t string)
{
    if (!search->answers[string])
        search->answers[string] =
            strstr(sw_jit_text(search->forest, string), search->step->text) ? 2 : 1;
    return search->answers[string] == 2;
}

static bool has_op(const struct search *search, const struct sw_jit_trace *trace)
{
    for (int i = 0; i < SW_JIT_STAGE_COUNT; i++)
        SW_VECTOR_EACH (op, &trace->stages[i].ops)
            if (contains(search, op->name))
                return true;
    return false;
}

static bool has_place(const struct search *search, const struct sw_jit_trace *trace)
{
    SW_VECTOR_EACH (point, &trace->stages[SW_JIT_NOOPT].points) {
        struct sw_jit_place place = sw_jit_place(search->forest, point->place);
        if (contains(search, search->step->action == FUNC ? place.scope : place.file))
            return true;
    }
    return false;
}

static bool matches(const struct search *search, const struct sw_jit_trace *trace)
{
    switch (search->step->action) {
    case LOOPS:
        return trace->says_loop;
    case BRIDGES:
        return !trace->says_loop;
    case ENTRIES:
        return trace->role == SW_JIT_ENTRY;
    case ABORTED:
        return trace->aborted;
    case HOT:
        return sw_jit_hotness(trace) >= search->step->number;
    case ID:
        return trace->id == search->step->number;
    case OP:
        return has_op(search, trace);
    default:
        return has_place(search, trace);
    }
}

static bool *pick_term(const struct step *step, const struct sw_jit_forest *forest)
{
    SW_AUTO_FREE uint8_t *answers = sw_alloc(forest->strings.texts.count + 1, 1);
    struct search search = {forest, step, answers};
    bool *picked = sw_alloc(forest->traces.count + 1, sizeof *picked);
    for (size_t i = 0; i < forest->traces.count; i++)
        picked[i] = !step || matches(&search, &forest->traces.items[i]);
    return picked;
}

bool *sw_jit_query_pick(const struct sw_jit_query *query, const struct sw_jit_forest *forest)
{
    if (!query)
        return pick_term(NULL, forest);
    SW_AUTO_FREE bool **stack = sw_alloc(query->steps.count, sizeof *stack);
    size_t height = 0;
    SW_VECTOR_EACH (step, &query->steps) {
        if (step->action < NOT) {
            stack[height++] = pick_term(step, forest);
            continue;
        }
        SW_AUTO_FREE bool *right = step->action == NOT ? NULL : stack[--height];
        bool *left = stack[height - 1];
        for (size_t i = 0; i < forest->traces.count; i++)
            if (!right)
                left[i] = !left[i];
            else
                left[i] = step->action == AND ? left[i] && right[i] : left[i] || right[i];
    }
    return stack[0];
}

bool sw_jit_query_needs_counters(const struct sw_jit_query *query)
{
    for (size_t i = 0; query && i < query->steps.count; i++)
        if (query->steps.items[i].action == HOT)
            return true;
    return false;
}

void sw_jit_query_free(struct sw_jit_query *query)
{
    if (!query)
        return;
    SW_VECTOR_EACH (step, &query->steps)
        free(step->text);
    SW_VECTOR_FREE(&query->steps);
    free(query);
}
