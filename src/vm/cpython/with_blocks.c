#include "vm/cpython/with_blocks.h"

#include <string.h>

enum {
    TABLE_LIMIT = 1 << 20, /* bytes of bytecode, or of an exception table */
    NESTING_LIMIT = 128,   /* well above the compiler's own */
    BLOCK_LIMIT = 20,
    SETUP_WITH = 143, /* in every version that has a block stack */
    PREFIX = 'x',     /* in a layout's `opcode_uses` */
    CALL_SIZE = 8,    /* with its caches, from 3.14 on */
};

uint64_t sw_cpython_receiver(struct sw_cpython_heap *heap, uint64_t object)
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    struct sw_cpython_name type = sw_cpython_type_name(heap, object);
    if (!strcmp(type.text, "builtin_function_or_method") || !strcmp(type.text, "builtin_method"))
        return sw_cpython_word(heap, object, layout->builtin.self);
    if (!strcmp(type.text, "method") || !strcmp(type.text, "instancemethod"))
        return sw_cpython_word(heap, object, layout->method.self);
    return object;
}

/* The caller frees the data. */
static struct sw_cpython_string read_table(struct sw_cpython_heap *heap, uint64_t code,
                                           uint32_t member)
{
    struct sw_cpython_string table = {.address = sw_cpython_word(heap, code, member),
                                      .limit = TABLE_LIMIT};
    if (!sw_cpython_strings_read(heap, &table, 1) || !table.is_bytes)
        table.length = 0;
    return table;
}

/* Reads the scope on first use. `depth` is that of the value stack under the block's handler. */
static void add_block(struct sw_cpython_heap *heap, const struct sw_vm_frame *frame,
                      struct sw_cpython_scope *scope, uint32_t depth, uint32_t offset,
                      sw_with_blocks *blocks)
{
    if (!scope->code)
        sw_cpython_scope_read(heap, frame->address, scope);
    if (depth && depth <= scope->stack.count)
        SW_VECTOR_PUSH(blocks, {sw_cpython_receiver(heap, scope->stack.items[depth - 1]), offset});
}

struct instruction {
    uint8_t opcode;
    uint32_t argument, end;
};

/* Takes prefixes as part of the instruction. The opcode is zero beyond the end. */
static struct instruction decode(const struct sw_cpython_layout *layout,
                                 const struct sw_cpython_string *bytecode, uint32_t offset)
{
    uint32_t first_long = layout->code.first_long_opcode;
    struct instruction instruction = {.end = offset};
    do {
        if (instruction.end >= bytecode->length)
            return (struct instruction){0};
        const uint8_t *bytes = bytecode->data + instruction.end;
        uint32_t size = !first_long ? 2 : bytes[0] < first_long ? 1 : 3;
        instruction.opcode = bytes[0];
        instruction.end += size;
        if (instruction.end > bytecode->length)
            return (struct instruction){0};
        for (uint32_t i = size - 1; i; i--)
            instruction.argument = instruction.argument << 8 | bytes[i];
    } while (layout->opcode_uses[instruction.opcode] == PREFIX);
    return instruction;
}

/* The offset of the SETUP_WITH that has this handler, or -1. */
static int64_t find_setup(const struct sw_cpython_layout *layout,
                          const struct sw_cpython_string *bytecode, int64_t handler)
{
    int64_t unit = layout->frame.position_unit;
    struct instruction instruction;
    for (uint32_t offset = 0; (instruction = decode(layout, bytecode, offset)).opcode;
         offset = instruction.end)
        if (instruction.opcode == SETUP_WITH &&
            instruction.end + instruction.argument * unit == handler * unit)
            return offset;
    return -1;
}

static void read_block_stack(struct sw_cpython_heap *heap, const struct sw_vm_frame *frame,
                             struct sw_cpython_scope *scope, sw_with_blocks *blocks)
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    struct {
        int32_t type, handler, level;
    } stack[BLOCK_LIMIT];
    uint32_t count = (uint32_t)sw_cpython_word(heap, frame->address, layout->scope.block_count);
    if (!count || count > BLOCK_LIMIT ||
        !sw_read(&heap->memory->reader, frame->address + layout->scope.blocks, stack,
                 count * sizeof *stack))
        return;
    struct sw_cpython_string bytecode = read_table(heap, frame->code, layout->code.bytecode_object);
    while (count--) {
        int64_t setup =
            stack[count].level ? find_setup(layout, &bytecode, stack[count].handler) : -1;
        if (setup >= 0)
            add_block(heap, frame, scope, (uint32_t)stack[count].level, (uint32_t)setup, blocks);
    }
    sw_cpython_strings_free(&bytecode, 1);
}

/* An entry of an exception table, in bytes. */
struct handler {
    uint32_t start, end, target, depth;
    bool keeps_position; /* as those of `with` do, and those that clean up after `except` */
};

typedef SW_VECTOR(struct handler) handlers;

/* Six bits a byte, the highest first. */
static uint32_t next_number(const struct sw_cpython_string *table, size_t *at)
{
    uint32_t number = 0;
    for (bool more = true; more && *at < table->length; ++*at) {
        number = number << 6 | (table->data[*at] & 63);
        more = table->data[*at] & 64;
    }
    return number;
}

static handlers read_handlers(struct sw_cpython_heap *heap, uint64_t code)
{
    struct sw_cpython_string table =
        read_table(heap, code, heap->runtime->layout.signature.handlers);
    handlers all = {0};
    for (size_t at = 0; at < table.length;) {
        struct handler handler = {.start = 2 * next_number(&table, &at)};
        handler.end = handler.start + 2 * next_number(&table, &at);
        handler.target = 2 * next_number(&table, &at);
        uint32_t last = next_number(&table, &at);
        handler.depth = last >> 1;
        handler.keeps_position = last & 1;
        SW_VECTOR_PUSH(&all, handler);
    }
    sw_cpython_strings_free(&table, 1);
    return all;
}

static const struct handler *handler_at(const handlers *all, int64_t offset)
{
    SW_VECTOR_EACH (handler, all)
        if (offset >= handler->start && offset < handler->end)
            return handler;
    return NULL;
}

/* Inner blocks split a block's range into several entries. */
static uint32_t block_start(const handlers *all, const struct handler *handler)
{
    const struct handler *first = all->items;
    while (first->target != handler->target)
        first++;
    return first->start;
}

/* The table has only the innermost handler of each instruction. But a handler's own code lies in
 * the blocks around it, so the handlers that an exception would meet lead through them all. */
static void read_exception_table(struct sw_cpython_heap *heap, const struct sw_vm_frame *frame,
                                 struct sw_cpython_scope *scope, sw_with_blocks *blocks)
{
    handlers all = read_handlers(heap, frame->code);
    uint32_t in_use = UINT32_MAX;
    const struct handler *handler = handler_at(&all, frame->offset);
    for (int step = 0; handler && step < NESTING_LIMIT; step++) {
        /* A deeper one belongs to a handler that is not running, and its place is stale. */
        if (handler->depth <= in_use) {
            in_use = handler->depth;
            if (handler->keeps_position)
                add_block(heap, frame, scope, in_use, block_start(&all, handler) - 2, blocks);
        }
        handler = handler_at(&all, handler->target);
    }
    SW_VECTOR_FREE(&all);
}

void sw_with_blocks_read(struct sw_cpython_heap *heap, const struct sw_vm_frame *frame,
                         sw_with_blocks *blocks)
{
    struct sw_cpython_scope scope = {0};
    if (heap->runtime->layout.scope.blocks)
        read_block_stack(heap, frame, &scope, blocks);
    else
        read_exception_table(heap, frame, &scope, blocks);
    sw_cpython_scope_free(&scope);
}

bool sw_with_is_entering(struct sw_cpython_heap *heap, const struct sw_vm_frame *frame)
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    if (frame->offset < 0)
        return false;
    if (layout->scope.blocks) {
        struct sw_cpython_string code = read_table(heap, frame->code, layout->code.bytecode_object);
        bool is_setup = decode(layout, &code, (uint32_t)frame->offset).opcode == SETUP_WITH;
        sw_cpython_strings_free(&code, 1);
        return is_setup;
    }
    handlers all = read_handlers(heap, frame->code);
    int64_t next = frame->offset + (layout->minor >= 14 ? CALL_SIZE : 2);
    const struct handler *handler = handler_at(&all, next);
    bool begins = handler && handler->keeps_position && block_start(&all, handler) == next;
    SW_VECTOR_FREE(&all);
    return begins;
}
