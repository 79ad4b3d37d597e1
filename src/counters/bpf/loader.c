#include "counters/bpf/loader.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "counters/hook.skel.h"
#include "counters/older_hook.skel.h"
#include "machine/privileges.h"

#define VERIFIER_LOG_SIZE (4 << 20) /* untouched unless a load fails */

static int map_values(struct mapping *mapping, int fd, size_t count, size_t value_size)
{
    void *start = mmap(NULL, count * value_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (start == MAP_FAILED)
        return -errno;
    *mapping = (struct mapping){start, count * value_size, value_size};
    return 0;
}

static int map_array(struct mapping *mapping, const struct bpf_map *map)
{
    return map_values(mapping, bpf_map__fd(map), bpf_map__max_entries(map),
                      bpf_map__value_size(map));
}

void mapping_clear(const struct mapping *mapping)
{
    if (mapping->start)
        munmap(mapping->start, mapping->size);
}

static __u32 chunk_values(const struct hook *hook)
{
    return hook->layout.parts * 2 * HOOK_CHUNK_ROWS;
}

static int create_chunk(const struct hook *hook)
{
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);

    return bpf_map_create(BPF_MAP_TYPE_ARRAY, "overflows", sizeof(__u32),
                          (__u32)hook->layout.overflow_size, chunk_values(hook), &options);
}

int hook_add_chunk(const struct hook *hook, unsigned index, struct mapping *chunk)
{
    AUTO_CLOSE int fd = create_chunk(hook);

    if (fd < 0)
        return fd;
    return bpf_map_update_elem(hook->fds[MAP_CHUNKS], &index, &fd, BPF_ANY)
               ?: map_values(chunk, fd, chunk_values(hook), hook->layout.overflow_size);
}

static void size_map(struct bpf_map *map, size_t count, size_t value_size)
{
    bpf_map__set_max_entries(map, (__u32)MAX(count, 1));
    if (value_size)
        bpf_map__set_value_size(map, (__u32)value_size);
}

static void size_maps(const struct hook_layout *layout, struct hook_bpf *skeleton)
{
    const struct hook_settings *settings = &layout->settings;
    size_t cpus = layout->cpus;

    size_map(skeleton->maps.chunks, layout->chunks, 0);
    size_map(skeleton->maps.links, layout->links, 0);
    size_map(skeleton->maps.tasks, layout->tasks, 0);
    size_map(skeleton->maps.task_keys, settings->task_sets, TASK_WAYS * sizeof(__u64));
    size_map(skeleton->maps.task_array, (size_t)settings->task_sets * TASK_WAYS + cpus,
             sizeof(struct hook_task));
    size_map(skeleton->maps.listed, cpus * settings->listed, 0);
    size_map(skeleton->maps.counters, cpus * settings->readers, 0);
    size_map(skeleton->maps.cpus, cpus, layout->state_size);
    size_map(skeleton->maps.entries, 2 * cpus * settings->entries, settings->width * sizeof(__u64));
    size_map(skeleton->maps.pairs, 2 * cpus * settings->pairs, sizeof(struct hook_pair));
    size_map(skeleton->maps.spill, 1, settings->pairs ? sizeof(struct hook_spill) : sizeof(__u64));
    size_map(skeleton->maps.tickets, settings->classes & CLASS_BIT(DISK) ? 1 << TICKET_SET_BITS : 0,
             sizeof(struct ticket_set));
    size_map(skeleton->maps.loads, settings->classes & CLASS_BIT(DISK_BLAME) ? 1 << LOAD_BITS : 0,
             sizeof(struct disk_load));
    size_map(skeleton->maps.disks, settings->classes & CLASS_BIT(DISK_BLAME) ? MOST_DISKS : 0,
             sizeof(struct disk));
    if (settings->traits & TRAIT(SAFE_ALLOCATOR)) {
        if (settings->classes & CLASS_BIT(DISK_BLAME))
            bpf_map__set_map_flags(skeleton->maps.disks, BPF_F_NO_PREALLOC);
        bpf_map__set_map_flags(skeleton->maps.links, BPF_F_NO_PREALLOC);
        bpf_map__set_map_flags(skeleton->maps.tasks, BPF_F_NO_PREALLOC);
        bpf_map__set_map_flags(skeleton->maps.stacks, BPF_F_NO_PREALLOC);
    }
}

static void choose_programs(const struct hook_settings *settings, struct hook_bpf *skeleton)
{
    bool follows_waits = settings->classes & CLASS_BIT(WAITS) && settings->traits & TRAIT(QUEUES);

    /* Only cgroup v1 can rename. */
    bpf_program__set_autoload(skeleton->progs.on_rename, settings->cgroup_v1);
    bpf_program__set_autoload(skeleton->progs.on_migrate, follows_waits);
    bpf_program__set_autoload(skeleton->progs.survey, follows_waits);
    bpf_program__set_autoload(skeleton->progs.review, settings->listed);
    bpf_program__set_autoload(skeleton->progs.on_request, settings->classes & CLASS_BIT(DISK));
    bpf_program__set_autoload(skeleton->progs.on_front_merge, settings->classes & CLASS_BIT(DISK));
    bpf_program__set_autoload(skeleton->progs.on_completion, settings->classes & CLASS_BIT(DISK));
    bpf_program__set_autoload(skeleton->progs.name_address, settings->classes & CLASS_BIT(STALLS));
    bpf_program__set_autoload(skeleton->progs.on_reclaim, settings->classes & CLASS_BIT(RECLAIM));
    bpf_program__set_autoload(skeleton->progs.on_reclaimed, settings->classes & CLASS_BIT(RECLAIM));
    bpf_program__set_autoload(skeleton->progs.seek_fuse, hook_seeks_fuse(settings));
    bpf_program__set_autoattach(skeleton->progs.survey, false);
    bpf_program__set_autoattach(skeleton->progs.seek_fuse, false);
}

/* The verifier's reason stands before the statistics that end its log. */
static const char *verifier_reason(char *log)
{
    for (char *line; (line = strrchr(log, '\n')); *line = '\0')
        if (line[1] && !text_after(line + 1, "processed "))
            return line + 1;
    return log;
}

static int explain_refusal(int code, char *log, struct error *error)
{
    if (code == EPERM && !log[0])
        return error_set(error, code, "%s", privileges_explain_bpf());
    if (log[0])
        return error_set(error, code, "the kernel refuses the program: %s", verifier_reason(log));
    return error_set(error, code, "cannot load the program: %s", strerror(code));
}

/* Gives a copy of the object file with the constants in its instructions, for free(). */
static void *with_constants(const void *file, size_t size, const struct hook_settings *settings)
{
    struct bpf_insn *words = malloc(size);

    if (!words)
        return NULL;
    memcpy(words, file, size);
    for (struct bpf_insn *word = words; word < words + size / sizeof *word; word++) {
        __u32 number = (__u32)word->imm - CONSTANT_MARK;

        if (word->code == (BPF_ALU64 | BPF_MOV | BPF_K) && number < CONSTANT_COUNT)
            word->imm = (__s32)constant_value(settings, number);
    }
    return words;
}

/* The two builds of the programs have the same maps and names, so one skeleton serves both. */
static int open_skeleton(struct hook *hook, char *log)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .kernel_log_buf = log,
                .kernel_log_size = VERIFIER_LOG_SIZE);

    hook->skeleton = calloc(1, sizeof *hook->skeleton);
    if (!hook->skeleton || hook_bpf__create_skeleton(hook->skeleton) < 0)
        return -ENOMEM;

    struct bpf_object_skeleton *skeleton = hook->skeleton->skeleton;
    if (!(hook->layout.settings.traits & TRAIT(CASTS)))
        skeleton->data = older_hook_bpf__elf_bytes(&skeleton->data_sz);
    AUTO_FREE void *file =
        with_constants(skeleton->data, skeleton->data_sz, &hook->layout.settings);
    skeleton->data = file;
    return file ? bpf_object__open_skeleton(skeleton, &options) : -ENOMEM;
}

static int load(struct hook *hook, char *log)
{
    AUTO_CLOSE int sample_chunk = create_chunk(hook);
    int result = sample_chunk < 0 ? sample_chunk : open_skeleton(hook, log);

    if (result < 0)
        return result;
    memcpy((void *)&hook->skeleton->rodata->settings, &hook->layout.settings,
           sizeof hook->layout.settings);
    size_maps(&hook->layout, hook->skeleton);
    choose_programs(&hook->layout.settings, hook->skeleton);
    bpf_map__set_inner_map_fd(hook->skeleton->maps.chunks, sample_chunk);
    return hook_bpf__load(hook->skeleton);
}

static int take_maps(struct hook *hook, hook_notice_taker *take, void *context)
{
    const struct hook_bpf *skeleton = hook->skeleton;
    const int fds[HOOK_PARTS] = {
        [MAP_COUNTERS] = bpf_map__fd(skeleton->maps.counters),
        [MAP_CHUNKS] = bpf_map__fd(skeleton->maps.chunks),
        [MAP_LINKS] = bpf_map__fd(skeleton->maps.links),
        [MAP_SPARES] = bpf_map__fd(skeleton->maps.spares),
        [MAP_NOTICES] = bpf_map__fd(skeleton->maps.notices),
        [MAP_STACKS] = bpf_map__fd(skeleton->maps.stacks),
        [PROGRAM_SURVEY] = bpf_program__fd(skeleton->progs.survey),
        [PROGRAM_FUSE] = bpf_program__fd(skeleton->progs.seek_fuse),
        [PROGRAM_SYMBOL] = bpf_program__fd(skeleton->progs.name_address),
        [PROGRAM_FLUSH] = bpf_program__fd(skeleton->progs.flush),
        [PROGRAM_REVIEW] = bpf_program__fd(skeleton->progs.review),
    };

    /* What is not loaded has a negative number. */
    for (int fd; hook->fd_count < HOOK_PARTS; hook->fds[hook->fd_count++] = fd)
        if ((fd = fds[hook->fd_count]) >= 0 && (fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
            return -errno;
    hook->notices = ring_buffer__new(hook->fds[MAP_NOTICES], take, context, NULL);
    if (!hook->notices)
        return -errno;
    return map_array(&hook->cpus, skeleton->maps.cpus)
               ?: map_array(&hook->entries, skeleton->maps.entries)
                      ?: map_array(&hook->pairs, skeleton->maps.pairs)
                             ?: map_array(&hook->spill, skeleton->maps.spill)
                                    ?: map_array(&hook->globals, skeleton->maps.bss);
}

int hook_load(struct hook *hook, hook_notice_taker *take, void *context, struct error *error)
{
    AUTO_FREE char *log = calloc(1, VERIFIER_LOG_SIZE);
    int result = log ? load(hook, log) : -ENOMEM;

    if (result < 0)
        return log ? explain_refusal(-result, log, error) : error_oom(error);
    result = take_maps(hook, take, context);
    return result < 0 ? error_set(error, -result, "cannot map its state: %s", strerror(-result))
                      : 0;
}

void hook_visit(const struct hook *hook, enum hook_part program, uint32_t task)
{
    union bpf_iter_link_info which = {.task.tid = task};
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = task ? &which : NULL,
                .iter_info_len = task ? sizeof which : 0);
    int loaded = hook->fds[program];
    AUTO_CLOSE int link = loaded < 0 ? -1 : bpf_link_create(loaded, 0, BPF_TRACE_ITER, &options);
    AUTO_CLOSE int fd = link < 0 ? -1 : bpf_iter_create(link);
    char nothing;

    /* The kernel takes a break after each million tasks. */
    while (fd >= 0 && read(fd, &nothing, 1) < 0 && errno == EAGAIN)
        ;
}

/* A kernel that lacks one of these has no such reclaim. */
static int attach_reclaim(struct hook *hook)
{
    static const char *const kinds[] = {"vmscan_direct_reclaim", "vmscan_memcg_reclaim",
                                        "vmscan_node_reclaim", "compaction"};
    const struct hook_bpf *skeleton = hook->skeleton;
    char name[64];

    _Static_assert(HOOK_PARTS + 2 * ARRAY_COUNT(kinds) == ARRAY_COUNT(hook->fds), "room for links");
    for (size_t i = 0; i < 2 * ARRAY_COUNT(kinds); i++) {
        snprintf(name, sizeof name, "mm_%s_%s", kinds[i / 2], i % 2 ? "begin" : "end");
        int link =
            bpf_raw_tracepoint_open(name, bpf_program__fd(i % 2 ? skeleton->progs.on_reclaim
                                                                : skeleton->progs.on_reclaimed));

        if (link < 0 && link != -ENOENT)
            return link;
        hook->fds[hook->fd_count++] = link;
    }
    return 0;
}

int hook_attach(struct hook *hook, struct error *error)
{
    int result = hook_bpf__attach(hook->skeleton);

    if (result == 0 && hook->layout.settings.classes & CLASS_BIT(RECLAIM))
        result = attach_reclaim(hook);
    if (result < 0)
        return error_set(error, -result, "cannot attach to the tracepoints: %s", strerror(-result));
    hook_visit(hook, PROGRAM_SURVEY, 0);
    /* The links keep the programs. libbpf's copy of them takes a third of a megabyte. */
    bpf_object__close(TAKE(hook->skeleton->obj));
    return 0;
}

void hook_clear(struct hook *hook)
{
    const struct mapping *mappings[] = {&hook->cpus, &hook->entries, &hook->pairs, &hook->spill,
                                        &hook->globals};

    for (size_t i = 0; i < ARRAY_COUNT(mappings); i++)
        mapping_clear(mappings[i]);
    ring_buffer__free(hook->notices);
    while (hook->fd_count)
        cleanup_close(&hook->fds[--hook->fd_count]);
    hook_bpf__destroy(hook->skeleton);
}

int hook_update(const struct hook *hook, enum hook_part map, const void *key, const void *value,
                bool is_new)
{
    return bpf_map_update_elem(hook->fds[map], key, value, is_new ? BPF_NOEXIST : BPF_ANY);
}

int hook_lookup(const struct hook *hook, enum hook_part map, const void *key, void *value)
{
    return bpf_map_lookup_elem(hook->fds[map], key, value);
}

void hook_delete(const struct hook *hook, enum hook_part map, const void *key)
{
    bpf_map_delete_elem(hook->fds[map], key);
}

int hook_run(const struct hook *hook, enum hook_part program, int cpu, struct hook_request request)
{
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &request, .ctx_size_in = sizeof request,
                .flags = cpu < 0 ? 0 : BPF_F_TEST_RUN_ON_CPU, .cpu = cpu < 0 ? 0 : (__u32)cpu);

    return bpf_prog_test_run_opts(hook->fds[program], &run) ?: (int)run.retval;
}

void hook_take_notices(const struct hook *hook)
{
    ring_buffer__consume(hook->notices);
}
