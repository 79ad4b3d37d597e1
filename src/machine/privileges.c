#include "machine/privileges.h"

#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

#define OTHER_CAUSES                                                                               \
    "a seccomp filter, a security module, lockdown or a user namespace refuses it: run in the "    \
    "host's user namespace, and allow the system call"

/* CAP_SYS_ADMIN stands in for those that were split from it. */
static bool may(int capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    syscall(SYS_capget, &header, sets);
    return (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) ||
           (sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN));
}

static const char *perf_remedy(long paranoid, bool uprobe)
{
    if (may(CAP_SYS_ADMIN))
        return "the process has CAP_SYS_ADMIN, so " OTHER_CAUSES;
    if (uprobe)
        return "uprobes need CAP_SYS_ADMIN, which the process lacks";
    /* Debian's kernels add level 3, which CAP_PERFMON does not pass. */
    if (paranoid >= 3 && may(CAP_PERFMON))
        return "CAP_PERFMON is not enough at that level: grant CAP_SYS_ADMIN, or run "
               "\"sysctl kernel.perf_event_paranoid=2\"";
    if (paranoid >= 3)
        return "the process lacks CAP_SYS_ADMIN: run as root, or grant CAP_PERFMON and run "
               "\"sysctl kernel.perf_event_paranoid=2\"";
    if (paranoid >= 1 && !may(CAP_PERFMON))
        return "the process lacks CAP_PERFMON: run as root, or grant it";
    return "that allows counting, so " OTHER_CAUSES;
}

void privileges_explain_perf(const char *root, bool uprobe, char *text, size_t size)
{
    char level[16];

    if (file_read_value(level, sizeof level, root, "/proc/sys/kernel/perf_event_paranoid") < 0)
        snprintf(text, size, "%s", perf_remedy(2, uprobe));
    else
        snprintf(text, size, "kernel.perf_event_paranoid is %s and %s", level,
                 perf_remedy(strtol(level, NULL, 10), uprobe));
}

const char *privileges_explain_bpf(void)
{
    if (may(CAP_BPF) && may(CAP_PERFMON))
        return "the process has the capabilities, so " OTHER_CAUSES;
    if (may(CAP_PERFMON))
        return "the process lacks CAP_BPF: run as root, or grant it";
    if (may(CAP_BPF))
        return "the process lacks CAP_PERFMON: run as root, or grant it";
    return "the process lacks CAP_BPF and CAP_PERFMON: run as root, or grant them";
}
