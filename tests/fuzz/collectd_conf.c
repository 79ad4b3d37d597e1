/* A collectd.conf, the options in it, and what it includes from a scratch folder. */
#include <fcntl.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "cli/collectd_conf/reader.h"
#include "names_rig.h"

static void enter_folder(void)
{
    static const char *const files[][2] = {
        {"parts/block", "<Plugin perf>\nPerCPU true\n</Plugin>\n"},
        {"parts/a b", "Interval 1\n"},
        {"loop", "Include \"loop\"\n"},
    };
    static bool written;

    rig_machine();
    for (size_t i = 0; !written && i < ARRAY_COUNT(files); i++)
        rig_write(files[i][0], files[i][1], strlen(files[i][1]));
    written = true;
    assert(chdir(rig_folder) == 0);
}

/* Whether a path in it could lead out of the current folder. */
static bool may_escape(const char *text)
{
    for (const char *at = text; (at = strpbrk(at, "/~.")); at++)
        if (*at != '/' || at == text || at[-1] != '<')
            return true;
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = strndup((const char *)data, size);
    AUTO_CLOSE int fd = memfd_create("conf", MFD_CLOEXEC), home = open(".", O_PATH | O_CLOEXEC);
    bool includes = strcasestr(text, "include");
    __attribute__((cleanup(outline_clear))) struct outline outline = {0};
    struct options options;
    struct error error;
    char path[32];

    if (includes && may_escape(text))
        return -1;
    if (includes)
        enter_folder();
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    options_init(&options);
    if (collectd_conf_read(&options, &outline, path, &silent_log, &error) < 0)
        assert(includes ? error.message[0] != '\0' : strstr(error.message, path) != NULL);
    options_clear(&options);
    assert(fchdir(home) == 0);
    return 0;
}
