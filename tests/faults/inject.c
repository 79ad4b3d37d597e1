#include "inject.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"

static enum fault_kind injected_kind;
static atomic_bool enabled;
static _Atomic pthread_t enabler;
static atomic_uint countdown;
static const char *_Atomic victim;
static atomic_long live_blocks;

/* Of a long run of one and the same call, such as the filling of a map, only the first few count.
 */
static bool should_fail(enum fault_kind kind, uint64_t signature, const char *name)
{
    static _Atomic uint64_t previous;
    static atomic_uint repeats;

    if (kind != injected_kind || !enabled || countdown == 0)
        return false;
    repeats = signature == previous ? repeats + 1 : 0;
    previous = signature;
    if (repeats >= 4 || --countdown > 0)
        return false;
    victim = name;
    return true;
}

void inject_plan(unsigned number)
{
    victim = NULL;
    countdown = number;
}

void inject_enable(bool on)
{
    enabler = pthread_self();
    enabled = on;
}

const char *inject_victim(void)
{
    return victim;
}

long inject_live_blocks(void)
{
    return live_blocks;
}

/* The allocator that ours stands in front of: a sanitizer's if there is one, else the C library's.
 */
#define REAL(result, name, ...)                                                                    \
    result libc_##name(__VA_ARGS__) __asm__("__libc_" #name);                                      \
    result sanitizer_##name(__VA_ARGS__) __asm__("__interceptor_" #name) __attribute__((weak))
REAL(void *, malloc, size_t);
REAL(void *, calloc, size_t, size_t);
REAL(void *, realloc, void *, size_t);
REAL(void, free, void *);

/* A sanitizer allocates before it is ready to check anything. */
#define UNCHECKED __attribute__((no_sanitize("address", "thread")))
#define ALLOCATOR __attribute__((visibility("default"))) UNCHECKED

/* libbpf and libelf make thousands of allocations for one load, which fails as a whole. */
static bool allocation_fails(void *caller)
{
    Dl_info place = {0};

    /* A sanitizer allocates when a thread starts, and gives up if that fails. */
    if (sanitizer_malloc && !pthread_equal(pthread_self(), enabler))
        return false;
    dladdr(caller, &place);
    if (place.dli_fname && (strstr(place.dli_fname, "libbpf") || strstr(place.dli_fname, "libelf")))
        return false;
    if (!should_fail(FAULT_ALLOCATION, (uintptr_t)caller, place.dli_fname))
        return false;
    errno = ENOMEM;
    return true;
}

#define FAILS()                                                                                    \
    (enabled && injected_kind == FAULT_ALLOCATION && allocation_fails(__builtin_return_address(0)))

UNCHECKED static void *count_block(void *block)
{
    live_blocks += block && !sanitizer_malloc;
    return block;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ALLOCATOR void *malloc(size_t size)
{
    return FAILS() ? NULL : count_block((sanitizer_malloc ?: libc_malloc)(size));
}

ALLOCATOR void *calloc(size_t count, size_t size)
{
    return FAILS() ? NULL : count_block((sanitizer_calloc ?: libc_calloc)(count, size));
}

ALLOCATOR void *realloc(void *old, size_t size)
{
    void *block = FAILS() ? NULL : (sanitizer_realloc ?: libc_realloc)(old, size);

    return old ? block : count_block(block);
}

ALLOCATOR void free(void *block)
{
    live_blocks -= block && !sanitizer_free;
    (sanitizer_free ?: libc_free)(block);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

#define CALL(name)                                                                                 \
    {                                                                                              \
        SYS_##name, #name                                                                          \
    }

/* All that the product makes and that can fail; close, munmap, futex and the like cannot. */
static const struct {
    int number;
    const char *name;
} calls[] = {
    CALL(bpf),
    CALL(clone3),
    CALL(epoll_create1),
    CALL(epoll_ctl),
    CALL(eventfd2),
    CALL(fcntl),
    CALL(fstatfs),
    CALL(getdents64),
    CALL(ioctl),
    CALL(inotify_init1),
    CALL(inotify_add_watch),
    CALL(mmap),
    CALL(newfstatat),
    CALL(openat),
    CALL(perf_event_open),
    CALL(prlimit64),
    CALL(read),
    CALL(readlinkat),
    CALL(statfs),
    CALL(statx),
};

static void answer(int listener, const struct seccomp_notif *call)
{
    struct seccomp_notif_resp reply = {.id = call->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    size_t which = 0;

    while (calls[which].number != call->data.nr)
        which++;
    /* Anonymous memory is the allocator's, and a sanitizer cannot do without it. */
    bool anonymous = call->data.nr == SYS_mmap && (int)call->data.args[4] < 0;
    if (!anonymous && should_fail(FAULT_SYSTEM_CALL, which << 32 | (uint32_t)call->data.args[0],
                                  calls[which].name))
        reply = (struct seccomp_notif_resp){.id = call->id, .error = -EIO};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

static atomic_int listener_fd = -1;

static void *supervise(void *unused)
{
    (void)unused;
    while (listener_fd < 0)
        usleep(100);
    for (;;) {
        struct seccomp_notif call = {0};

        if (ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0)
            answer(listener_fd, &call);
    }
    return NULL;
}

bool inject_setup(enum fault_kind kind)
{
    enum {
        COUNT = ARRAY_COUNT(calls)
    };
    struct sock_filter rules[COUNT + 3] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        [COUNT + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    };
    struct sock_fprog filter = {ARRAY_COUNT(rules), rules};
    pthread_t supervisor;

    injected_kind = kind;
    if (kind == FAULT_ALLOCATION)
        return true;
    for (int i = 0; i < COUNT; i++)
        rules[i + 1] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, COUNT - i, 0);
    /* The filter is this thread's, and that of those it starts afterwards. */
    if (pthread_create(&supervisor, NULL, supervise, NULL) != 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return false;
    listener_fd = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                               SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
    return listener_fd >= 0;
}

int inject_run(void *(*run)(void *), void *argument)
{
    pthread_t thread;

    return pthread_create(&thread, NULL, run, argument) ?: pthread_join(thread, NULL);
}
