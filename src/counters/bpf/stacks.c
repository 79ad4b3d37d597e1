#include "counters/bpf/stacks.h"

#include <stdio.h>

#include "base/hash.h"

/* Each list has the starts of names, whose leading underscores do not count. */
static const char *const of_memory[] = {"try_to_free_",
                                        "try_to_compact_",
                                        "reclaim_throttle",
                                        "mem_cgroup_handle_over_high",
                                        "mem_cgroup_oom",
                                        "out_of_memory",
                                        "do_swap_page",
                                        "alloc_pages_slowpath",
                                        "shmem_swapin",
                                        "swapin_",
                                        NULL};
/* These wait for their pages as for a disk's. */
static const char *const of_servers[] = {"fuse_", "nfs", "rpc_",  "cifs_",  "smb2_",
                                         "ceph_", "p9_", "v9fs_", "netfs_", NULL};
static const char *const of_locks[] = {"mutex_lock", "down",        "rwsem_",       "rt_mutex_",
                                       "ww_mutex_",  "percpu_down", "percpu_rwsem", NULL};
/* These wait for a disk without saying so. */
static const char *const of_disks[] = {"jbd2_",
                                       "wait_transaction_",
                                       "xlog_",
                                       "xfs_log_",
                                       "xfs_buf_",
                                       "btrfs_commit_trans",
                                       "btrfs_sync_log",
                                       "btrfs_start_ordered",
                                       "wait_current_trans",
                                       "wb_wait_for_completion",
                                       "balance_dirty_pages",
                                       "inode_dio_wait",
                                       "iomap_dio_rw",
                                       "submit_bio",
                                       "blk_",
                                       "md_",
                                       "txg_wait_",
                                       "vfs_fsync",
                                       "do_fsync",
                                       "ext4_sync_file",
                                       "xfs_file_fsync",
                                       NULL};
/* These say how a task sleeps, and not why. */
static const char *const of_sleeping[] = {"folio_wait",
                                          "folio_lock",
                                          "wait_on_",
                                          "lock_buffer",
                                          "percpu_",
                                          "rwsem_",
                                          "down",
                                          "rq_qos_wait",
                                          "bio_await",
                                          "blk_wait_io",
                                          "blk_io_schedule",
                                          "submit_bio_wait",
                                          "io_schedule",
                                          "schedule",
                                          "switch_to",
                                          "msleep",
                                          NULL};

struct known_stack {
    uint64_t key; /* its number, and what the task's flags said */
    struct stall_site site;
    UT_hash_handle hh;
};

static bool has_any(const char *const *names, size_t count, const char *const *starts)
{
    for (size_t i = 0; i < count; i++)
        for (const char *const *start = starts; *start; start++)
            if (text_after(names[i] + strspn(names[i], "_"), *start))
                return true;
    return false;
}

struct stall_site stall_classify(const char *const *names, size_t count, const char *callee,
                                 enum hook_number number)
{
    struct stall_site site = {.number = number};
    size_t first = 0;
    bool takes_lock = has_any(&callee, 1, of_locks) || has_any(names, count > 0, of_locks);

    if (number == NUMBER_STALL_MEMORY || has_any(names, count, of_memory))
        site.number = NUMBER_STALL_MEMORY;
    else if (number != NUMBER_STALL_DISK && takes_lock && !has_any(names, count > 0, of_disks))
        site.number = NUMBER_STALL_LOCK;
    else if (has_any(names, count, of_servers))
        site.number = NUMBER_STALL_TIME;
    else if (has_any(names, count, of_disks))
        site.number = NUMBER_STALL_DISK;

    while (first + 1 < count && has_any(names + first, 1, of_sleeping))
        first++;
    /* The kernel adds the module, and the compiler what it has made of a function. */
    if (count)
        snprintf(site.function, sizeof site.function, "%.*s", (int)strcspn(names[first], ". "),
                 names[first]);
    return site;
}

void stacks_clear(struct stack_cache *cache)
{
    HASH_RELEASE(cache->stacks, free);
}

static bool name_address(const struct hook *hook, uint64_t address,
                         char name[static HOOK_SYMBOL_SIZE])
{
    if (hook_run(hook, PROGRAM_SYMBOL, HOOK_ANY_CPU, (struct hook_request){.address = address}) < 0)
        return false;
    snprintf(name, HOOK_SYMBOL_SIZE, "%s", hook_globals(hook)->symbol);
    return true;
}

/* The kernel leaves the scheduler's functions out of a stack, and those that take locks are among
 * them. But the instruction before the address that they return to names the outermost. */
static uint64_t called_before(uint64_t address, const uint8_t code[static 8])
{
    int32_t word;

    memcpy(&word, code + 4, sizeof word);
#if defined(__x86_64__)
    return code[3] == 0xe8 ? address + (uint64_t)(int64_t)word : 0;
#elif defined(__aarch64__)
    return (uint32_t)word >> 26 == 0x25
               ? address - 4 + (uint64_t)(int64_t)((int32_t)((uint32_t)word << 6) >> 4)
               : 0;
#else
    return 0 * address * (uint64_t)word;
#endif
}

static struct stall_site read_stack(const struct hook *hook, const struct hook_pair *pair)
{
    char texts[STACK_DEPTH][HOOK_SYMBOL_SIZE], callee[HOOK_SYMBOL_SIZE] = "";
    const char *names[STACK_DEPTH];
    struct hook_stack stack = {0};
    uint64_t called = 0;
    size_t count = 0;

    hook_lookup(hook, MAP_STACKS, &(uint32_t){(uint32_t)pair->culprit}, &stack);
    for (const __u64 *at = stack.addresses; at < stack.addresses + STACK_DEPTH && *at; at++) {
        if (!name_address(hook, *at, texts[count]) || text_after(texts[count], "__switch_to"))
            continue;
        called = count ? called : called_before(*at, hook_globals(hook)->code);
        names[count] = texts[count];
        count++;
    }
    if (called)
        name_address(hook, called, callee);
    return stall_classify(names, count, callee, pair->number);
}

/* Makes room in the kernel. The stacks that are still in use come again. */
static void forget_stacks(struct stack_cache *cache, const struct hook *hook)
{
    for (const struct known_stack *each = cache->stacks; each; each = each->hh.next)
        hook_delete(hook, MAP_STACKS, &(uint32_t){(uint32_t)each->key});
    stacks_clear(cache);
}

struct stall_site stacks_find(struct stack_cache *cache, const struct hook *hook,
                              const struct hook_pair *pair)
{
    uint64_t key = pair->culprit | (uint64_t)pair->number << 32;
    struct known_stack *known;

    HASH_FIND(hh, cache->stacks, &key, sizeof key, known);
    if (known || !pair->culprit)
        return known ? known->site : (struct stall_site){.number = pair->number};
    struct stall_site site = read_stack(hook, pair);
    if (HASH_COUNT(cache->stacks) >= HOOK_STACKS / 4 * 3)
        forget_stacks(cache, hook);
    if (*site.function && (known = malloc(sizeof *known))) {
        *known = (struct known_stack){key, .site = site};
        HASH_ADD(hh, cache->stacks, key, sizeof key, known);
        if (!known->hh.tbl)
            free(known);
    }
    return site;
}
