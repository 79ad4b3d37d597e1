#include "counters/bpf/fuse.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "machine/folder.h"

#define CONNECTIONS "/sys/fs/fuse/connections"

/* A search visits every task, so the next comes after this many times its length, or that time. */
#define REST_FACTOR 2000
#define LONGEST_REST (10 * SECOND)

static bool has_requests(const char *root)
{
    struct strings connections = {0};
    bool found = false;
    char count[16];

    (void)folder_list(&connections, root, CONNECTIONS);
    for (size_t i = 0; i < connections.count && !found; i++)
        found = file_read_value(count, sizeof count, root, CONNECTIONS "/%s/waiting",
                                connections.items[i]) == 0 &&
                strcmp(count, "0") != 0;
    strings_clear(&connections);
    return found;
}

void fuse_search(const struct hook *hook, const struct machine *machine, uint64_t *next)
{
    if (machine_now(machine) < *next || !has_requests(machine->root))
        return;
    uint64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);

    hook_visit(hook, PROGRAM_FUSE, 0);
    *next = machine_now(machine) +
            MIN(REST_FACTOR * (clock_read(CLOCK_THREAD_CPUTIME_ID) - before), LONGEST_REST);
}
