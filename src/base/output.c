#include "base/output.h"

#include "base/alloc.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool sw_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += written;
        else if (errno == EAGAIN) /* a command that shares our streams made them nonblocking */
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool sw_output_flush(struct sw_output *output)
{
    if (!output->failure && !sw_write_all(output->fd, output->buffer, output->used))
        output->failure = errno;
    output->used = 0;
    errno = output->failure;
    return !output->failure;
}

void sw_output_bytes(struct sw_output *output, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        if (output->used == sizeof output->buffer)
            sw_output_flush(output);
        size_t part = SW_MIN(size - done, sizeof output->buffer - output->used);
        memcpy(output->buffer + output->used, (const char *)bytes + done, part);
        output->used += part;
        done += part;
    }
}

void sw_output_text(struct sw_output *output, const char *text)
{
    sw_output_bytes(output, text, strlen(text));
}

void sw_output_format(struct sw_output *output, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *text = sw_format_list(format, arguments);
    va_end(arguments);
    sw_output_text(output, text);
}
