#include "format/input.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_SIZE = 128 << 10
};

void sw_input_fill(struct sw_input *input, size_t size)
{
    input->buffer.count -= input->start;
    if (input->start)
        memmove(input->buffer.items, input->buffer.items + input->start, input->buffer.count);
    input->start = 0;
    while (input->buffer.count < size && !input->ended) {
        SW_VECTOR_RESERVE(&input->buffer, input->buffer.count + READ_SIZE);
        ssize_t got = read(input->fd, input->buffer.items + input->buffer.count, READ_SIZE);
        if (got > 0)
            input->buffer.count += got;
        else if (!got || errno != EINTR)
            input->ended = true, input->failure = got ? errno : 0;
    }
}

void sw_input_close(struct sw_input *input)
{
    SW_VECTOR_FREE(&input->buffer);
}
