/* A collectd.conf, and the options in it. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "config/conf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void discard(void *context, enum log_level level, const char *message)
{
    (void)context, (void)level, (void)message;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = strndup((const char *)data, size);
    AUTO_CLOSE int fd = memfd_create("conf", MFD_CLOEXEC);
    struct options options;
    struct error error;
    char path[32];

    /* A made-up path could lead anywhere on this machine. */
    if (strcasestr(text, "include"))
        return -1;
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    options_init(&options);
    if (conf_read(&options, path, &(struct log){discard, NULL}, &error) < 0 &&
        !strstr(error.message, path))
        abort();
    options_clear(&options);
    return 0;
}
