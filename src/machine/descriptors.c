#include "machine/descriptors.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <unistd.h>

#define LIMIT_STEP 256

static bool raise_soft_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur == limit.rlim_max ||
        limit.rlim_max <= FD_SETSIZE)
        return false;
    limit.rlim_cur = MIN(MAX(limit.rlim_cur, FD_SETSIZE) + LIMIT_STEP, limit.rlim_max);
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

int descriptor_lift(int fd)
{
    if (fd < 0 || fd >= FD_SETSIZE)
        return fd;

    int lifted = fcntl(fd, F_DUPFD_CLOEXEC, FD_SETSIZE);
    if (lifted < 0 && raise_soft_limit())
        lifted = fcntl(fd, F_DUPFD_CLOEXEC, FD_SETSIZE);
    if (lifted < 0)
        return fd;
    close(fd);
    return lifted;
}

size_t descriptor_budget(void)
{
    struct rlimit limit = {FD_SETSIZE, FD_SETSIZE};

    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_max - MIN(limit.rlim_max / 2, FD_SETSIZE) - limit.rlim_max / 16;
}
