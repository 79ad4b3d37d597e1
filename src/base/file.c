#include "base/file.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"

PRINTF_LIKE(3, 0)
static int format_path(char *path, const char *root, const char *format, va_list arguments)
{
    size_t length = strlen(root);

    while (length && root[length - 1] == '/')
        length--;
    if (length >= PATH_MAX)
        return -ENAMETOOLONG;
    *(char *)mempcpy(path, root, length) = '\0';
    size_t rest = (size_t)vsnprintf(path + length, PATH_MAX - length, format, arguments);
    return rest < PATH_MAX - length ? 0 : -ENAMETOOLONG;
}

int file_path(char path[static PATH_MAX], const char *root, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int result = format_path(path, root, format, arguments);
    va_end(arguments);
    return result;
}

static int read_to_end(int fd, size_t expected, size_t limit, char **text, size_t *size)
{
    AUTO_FREE char *buffer = NULL;
    size_t used = 0, room = 0;

    for (ssize_t got = 1; got != 0;) {
        if (used == room) {
            room = room ? 2 * room : expected + 1024;
            char *larger = realloc(buffer, room + 1);
            if (!larger)
                return -ENOMEM;
            buffer = larger;
        }
        got = TEMP_FAILURE_RETRY(read(fd, buffer + used, room - used));
        if (got < 0)
            return -errno;
        used += (size_t)got;
        if (used > limit)
            return -EFBIG;
    }
    buffer[used] = '\0';
    *text = TAKE(buffer);
    if (size)
        *size = used;
    return 0;
}

static int read_path(const char *path, int flags, size_t limit, char **text, size_t *size)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | flags);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    if ((flags & O_NONBLOCK) && !S_ISREG(status.st_mode))
        return -EINVAL;
    /* sysfs gives every file the size of a page, so the size is only a hint. */
    size_t expected = (size_t)status.st_size;
    return read_to_end(fd, expected < limit ? expected : limit, limit, text, size);
}

int file_read(const char *path, size_t limit, char **text, size_t *size)
{
    return read_path(path, 0, limit, text, size);
}

int file_read_regular(const char *path, size_t limit, char **text, size_t *size)
{
    return read_path(path, O_NONBLOCK, limit, text, size);
}

int file_read_value(char *value, size_t size, const char *root, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    int result = format_path(path, root, format, arguments);
    va_end(arguments);
    if (result < 0)
        return result;

    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    ssize_t length = fd < 0 ? -1 : read(fd, value, size);
    if (length < 0)
        return -errno;
    if ((size_t)length == size)
        return -EFBIG;
    value[text_trimmed_length(value, (size_t)length)] = '\0';
    return 0;
}

int file_access(const char *path, int mode)
{
    return faccessat(AT_FDCWD, path, mode, AT_EACCESS);
}
