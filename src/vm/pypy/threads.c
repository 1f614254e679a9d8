#include "vm/pypy/threads.h"

#include "vm/pypy/objects.h"

enum {
    THREAD_LIMIT = 1 << 16,
    OLDER = 3,            /* the word of a block that leads to the next older one */
    FIRST_VARIABLE = 4,   /* of those that differ between builds */
    COLLECTOR_WORDS = 12, /* on each side of the roots, which are among the collector's variables */
    USUAL_TID_OFFSET = 720,
    BLOCKS_PER_LOOK = 4,
    ROOTS_REST = 16,
    STRUCT_WORDS = SW_PYPY_STRUCT_LIMIT / SW_PYPY_WORD,
};

/* The meaning of the words in a thread's memo. */
enum memo {
    MEMO_BLOCK,
    MEMO_PTHREAD,
    MEMO_SAVED_ROOTS,
    MEMO_NEWEST, /* block, when the thread was last sought in vain */
    MEMO_REST,   /* so many looks pass before it is sought again, unless a thread is added */
    MEMO_ROOTS_REST,
};

struct sw_pypy_thread sw_pypy_thread_recall(const struct sw_vm_thread *thread)
{
    return (struct sw_pypy_thread){thread->memo[MEMO_BLOCK], thread->memo[MEMO_PTHREAD],
                                   thread->memo[MEMO_SAVED_ROOTS]};
}

static bool read_block(const struct sw_pypy_threads *threads, uint64_t block,
                       uint64_t words[STRUCT_WORDS])
{
    return sw_read(&threads->memory->reader, block, words, threads->build->layout.thread.size) &&
           (uint32_t)words[0] == SW_PYPY_THREAD_READY;
}

/* A struct pthread starts with its own address. */
static bool is_pthread(struct sw_reader *reader, uint64_t word)
{
    return word && sw_pypy_word(reader, word) == word;
}

void sw_pypy_threads_learn(struct sw_pypy_threads *threads, uint64_t block)
{
    struct sw_pypy_layout *layout = &threads->build->layout;
    struct sw_reader *reader = &threads->memory->reader;
    uint64_t words[STRUCT_WORDS];
    if (layout->thread.context || !read_block(threads, block, words))
        return;
    for (uint32_t i = FIRST_VARIABLE; i < layout->thread.size / SW_PYPY_WORD; i++) {
        if (!layout->thread.pthread && is_pthread(reader, words[i]))
            layout->thread.pthread = i * SW_PYPY_WORD;
        if (sw_pypy_is_a(reader, words[i], layout->context.type))
            layout->thread.context = i * SW_PYPY_WORD;
    }
    /* By their names, the active thread's id comes before the main thread's. */
    for (uint64_t i = 1; layout->thread.context && layout->roots && i <= COLLECTOR_WORDS; i++)
        if (is_pthread(reader, sw_pypy_word(reader, layout->roots - i * SW_PYPY_WORD)))
            layout->roots_user = layout->roots - i * SW_PYPY_WORD;
}

pid_t sw_pypy_thread_tid(const struct sw_pypy_threads *threads, uint64_t pthread)
{
    uint32_t offset = threads->build->tid_offset ? threads->build->tid_offset : USUAL_TID_OFFSET;
    pid_t tid;
    return pthread && sw_read(&threads->memory->reader, pthread + offset, &tid, sizeof tid) ? tid
                                                                                            : 0;
}

/* Returns the next older block, or 0. Takes this one for the thread if it is the thread's. */
static uint64_t try_block(struct sw_pypy_threads *threads, uint64_t block,
                          struct sw_vm_thread *thread)
{
    const struct sw_pypy_layout *layout = &threads->build->layout;
    uint64_t words[STRUCT_WORDS];
    sw_pypy_threads_learn(threads, block);
    if (!layout->thread.pthread || !read_block(threads, block, words))
        return 0;
    uint64_t pthread = words[layout->thread.pthread / SW_PYPY_WORD];
    pid_t tid = sw_pypy_thread_tid(threads, pthread);
    if (threads->blocks.count >= THREAD_LIMIT)
        sw_map_free(&threads->blocks);
    sw_map_put(&threads->blocks, (uint64_t)tid, block);
    if (tid == thread->tid) {
        thread->memo[MEMO_BLOCK] = block;
        thread->memo[MEMO_PTHREAD] = pthread;
    }
    return words[OLDER];
}

struct sw_pypy_thread sw_pypy_threads_newest(const struct sw_pypy_threads *threads)
{
    struct sw_reader *reader = &threads->memory->reader;
    uint64_t block = sw_pypy_word(reader, threads->build->threads + (uint64_t)OLDER * SW_PYPY_WORD);
    return (struct sw_pypy_thread){
        block, sw_pypy_word(reader, block + threads->build->layout.thread.pthread), 0};
}

bool sw_pypy_thread_find(struct sw_pypy_threads *threads, struct sw_vm_thread *thread)
{
    uint64_t *memo = thread->memo;
    memo[MEMO_BLOCK] = memo[MEMO_PTHREAD] = memo[MEMO_SAVED_ROOTS] = 0;
    uint64_t block = sw_map_get(&threads->blocks, (uint64_t)thread->tid);
    if (block)
        try_block(threads, block, thread);
    if (memo[MEMO_BLOCK])
        return true;
    sw_map_remove(&threads->blocks, (uint64_t)thread->tid);
    uint64_t head = threads->build->threads;
    block = sw_pypy_threads_newest(threads).block;
    if (block == memo[MEMO_NEWEST] && memo[MEMO_REST]) {
        memo[MEMO_REST]--;
        return false;
    }
    memo[MEMO_NEWEST] = block;
    size_t count = 0;
    for (; block && block != head && !memo[MEMO_BLOCK] && count < THREAD_LIMIT; count++)
        block = try_block(threads, block, thread);
    memo[MEMO_REST] = memo[MEMO_BLOCK] ? 0 : count / BLOCKS_PER_LOOK;
    return memo[MEMO_BLOCK];
}

/* One of the collector's variables is a table of them, by pthread_t. */
bool sw_pypy_thread_find_roots(struct sw_pypy_threads *threads, struct sw_vm_thread *thread)
{
    const struct sw_pypy_build *build = threads->build;
    struct sw_reader *reader = &threads->memory->reader;
    uint64_t *memo = thread->memo;
    if (memo[MEMO_ROOTS_REST]++ % ROOTS_REST)
        return false;
    for (uint64_t i = 2; i <= COLLECTOR_WORDS; i++) {
        uint64_t table = sw_pypy_word(reader, build->layout.roots + i * SW_PYPY_WORD);
        uint64_t saved = sw_pypy_table_get(build, reader, table, memo[MEMO_PTHREAD]);
        if (sw_pypy_is_a(reader, saved, build->layout.saved_roots_type)) {
            memo[MEMO_SAVED_ROOTS] = saved;
            memo[MEMO_ROOTS_REST] = 0;
            return true;
        }
    }
    return false;
}

void sw_pypy_threads_free(struct sw_pypy_threads *threads)
{
    sw_map_free(&threads->blocks);
}
