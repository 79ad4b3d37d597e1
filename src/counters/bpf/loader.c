#include "counters/bpf/loader.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "counters/hook.skel.h"
#include "counters/older_hook.skel.h"
#include "machine/privileges.h"

#define OLDEST_KERNEL "5.15"
#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define VERIFIER_LOG_SIZE (4 << 20) /* untouched unless a load fails */
#define CACHE_LINE 128
#define FLUSH_TRIES 1000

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
    return hook->parts * 2 * HOOK_CHUNK_ROWS;
}

static int create_chunk(const struct hook *hook)
{
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);

    return bpf_map_create(BPF_MAP_TYPE_ARRAY, "overflows", sizeof(__u32),
                          (__u32)hook->overflow_size, chunk_values(hook), &options);
}

int hook_add_chunk(const struct hook *hook, unsigned index, struct mapping *chunk)
{
    AUTO_CLOSE int fd = create_chunk(hook);

    if (fd < 0)
        return fd;
    return bpf_map_update_elem(hook->fds[FD_CHUNKS], &index, &fd, BPF_ANY)
               ?: map_values(chunk, fd, chunk_values(hook), hook->overflow_size);
}

/* A lockdown or a faulty backport can take a helper away. The call has no arguments, so the
 * verifier always objects: to those, or to the helper. libbpf's own probe does not know the newer
 * words. */
static bool has_helper(enum bpf_func_id helper)
{
    const struct bpf_insn code[] = {{.code = BPF_JMP | BPF_CALL, .imm = (__s32)helper},
                                    {.code = BPF_JMP | BPF_EXIT}};
    char log[1024] = "";
    LIBBPF_OPTS(bpf_prog_load_opts, options, .log_buf = log, .log_size = sizeof log);
    AUTO_CLOSE int fd =
        bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", code, ARRAY_COUNT(code), &options);

    return fd >= 0 || !(strstr(log, "cannot use helper") || strstr(log, "unknown func"));
}

static bool is_at_least(const char *version)
{
    struct utsname kernel;

    return uname(&kernel) == 0 && strverscmp(kernel.release, version) >= 0;
}

/* That the kernel can allocate under a run queue's lock shows in nothing but its version. */
static bool is_modern(void)
{
    return is_at_least("6.4");
}

static void fill_settings(struct hook *hook, const struct engine_env *env, bool leaves_out_idle)
{
    struct hook_settings *settings = &hook->layout.settings;

    settings->reads_times = has_helper(BPF_FUNC_perf_event_read_value);
    settings->reads_memory = has_helper(BPF_FUNC_probe_read_kernel);
    settings->cgroup_v1 = cgroup_tree_mount(env->tree)->version == 1;
    settings->skips_idle = leaves_out_idle;
    for (unsigned i = 0; i < settings->readers; i++) {
        const struct plan_group *group = hook->layout.readers[i].group;
        struct cpuset cpus = group->cpus;

        cpuset_intersect(&cpus, &env->machine->possible);
        settings->hybrid |= cpuset_count(&cpus) != cpuset_count(&env->machine->possible);
        settings->skips_idle &= i < settings->memory_readers || group_is_on_core(group);
    }
    memcpy((void *)&hook->skeleton->rodata->settings, settings, sizeof *settings);
}

static void size_maps(struct hook *hook, const struct engine_env *env)
{
    const struct hook_settings *settings = &hook->layout.settings;
    struct hook_bpf *skeleton = hook->skeleton;
    __u32 cpus = (__u32)env->machine->cpu_limit;
    size_t state_size = sizeof(struct hook_cpu) + settings->readers * sizeof(struct hook_reader);
    /* Some cgroups count for sums alone, and a spare stays linked until its notice is read. */
    __u32 links = 2 * env->options->max_cgroups + 4096 + EXTRA_CGROUPS + 2 * HOOK_SPARE_ROWS;
    bool has_sides = settings->wanted & SCHEDULER_WAIT_SIDES;
    bool has_parts = settings->wanted & SCHEDULER_WAIT_PARTS;

    /* Rows that are being given back do not count against MaxCgroups. */
    hook->max_chunks = 2 * links / HOOK_CHUNK_ROWS + 2;
    bpf_map__set_max_entries(skeleton->maps.chunks, hook->max_chunks);
    bpf_map__set_max_entries(skeleton->maps.links, links);
    bpf_map__set_max_entries(skeleton->maps.counters, MAX(cpus * settings->readers, 1));
    bpf_map__set_max_entries(skeleton->maps.cpus, cpus);
    bpf_map__set_value_size(skeleton->maps.cpus, roundup(state_size, CACHE_LINE));
    bpf_map__set_max_entries(skeleton->maps.entries, 2 * cpus * settings->entries);
    bpf_map__set_value_size(skeleton->maps.entries, settings->width * sizeof(__u64));
    bpf_map__set_max_entries(skeleton->maps.pairs, has_sides ? 2 * cpus * settings->pairs : 1);
    bpf_map__set_max_entries(skeleton->maps.throttlings, has_parts ? 256 * cpus : 1);
    if (is_modern())
        bpf_map__set_map_flags(skeleton->maps.links, BPF_F_NO_PREALLOC);

    /* Only cgroup v1 can rename. */
    bpf_program__set_autoload(skeleton->progs.on_rename, settings->cgroup_v1);
    bpf_program__set_autoload(skeleton->progs.on_migrate, has_parts);
    bpf_program__set_autoload(skeleton->progs.on_fork, !is_modern() && settings->wanted);
    bpf_program__set_autoload(skeleton->progs.sweep,
                              settings->wanted || settings->at[NUMBER_MIGRATIONS]);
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
    /* The load is tried all the same, since vendors bring newer features to old kernels. */
    if (!is_at_least(OLDEST_KERNEL))
        return error_set(error, code,
                         "the kernel is too old: the program is made for Linux " OLDEST_KERNEL
                         " and later");
    if (file_access(KERNEL_BTF, R_OK) < 0)
        return error_set(error, code,
                         "there is no " KERNEL_BTF ": it takes a kernel built with "
                         "CONFIG_DEBUG_INFO_BTF");
    if (log[0])
        return error_set(error, code, "the kernel refuses the program: %s", verifier_reason(log));
    return error_set(error, code, "cannot load the program: %s", strerror(code));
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
    if (!is_modern())
        skeleton->data = older_hook_bpf__elf_bytes(&skeleton->data_sz);
    return bpf_object__open_skeleton(skeleton, &options);
}

static int load(struct hook *hook, const struct engine_env *env, bool leaves_out_idle, char *log)
{
    const struct hook_settings *settings = &hook->layout.settings;

    hook->parts = settings->per_cpu ? (unsigned)env->machine->cpu_limit : 1;
    hook->overflow_size = settings->width * sizeof(__u64) +
                          (settings->wanted & SCHEDULER_WAIT_SIDES ? sizeof(struct row_kin) : 0);
    AUTO_CLOSE int sample_chunk = create_chunk(hook);
    int result = sample_chunk < 0 ? sample_chunk : open_skeleton(hook, log);

    if (result < 0)
        return result;
    fill_settings(hook, env, leaves_out_idle);
    size_maps(hook, env);
    bpf_map__set_inner_map_fd(hook->skeleton->maps.chunks, sample_chunk);
    return hook_bpf__load(hook->skeleton);
}

static int take_maps(struct hook *hook)
{
    const struct hook_bpf *skeleton = hook->skeleton;
    const int fds[HOOK_FD_COUNT] = {
        [FD_COUNTERS] = bpf_map__fd(skeleton->maps.counters),
        [FD_CHUNKS] = bpf_map__fd(skeleton->maps.chunks),
        [FD_LINKS] = bpf_map__fd(skeleton->maps.links),
        [FD_SPARES] = bpf_map__fd(skeleton->maps.spares),
        [FD_NOTICES] = bpf_map__fd(skeleton->maps.notices),
        [FD_FLUSH] = bpf_program__fd(skeleton->progs.flush),
    };

    for (; hook->fd_count < HOOK_FD_COUNT; hook->fd_count++)
        if ((hook->fds[hook->fd_count] = fcntl(fds[hook->fd_count], F_DUPFD_CLOEXEC, 0)) < 0)
            return -errno;
    return map_array(&hook->cpus, skeleton->maps.cpus)
               ?: map_array(&hook->entries, skeleton->maps.entries)
                      ?: map_array(&hook->pairs, skeleton->maps.pairs)
                             ?: map_array(&hook->globals, skeleton->maps.bss);
}

int hook_load(struct hook *hook, const struct engine_env *env, bool leaves_out_idle,
              struct error *error)
{
    AUTO_FREE char *log = calloc(1, VERIFIER_LOG_SIZE);

    if (env->plan->core.counter_count > HOOK_MAX_COUNTERS)
        return error_set(error, E2BIG, "it reads at most %d counters, and there are %u",
                         HOOK_MAX_COUNTERS, env->plan->core.counter_count);
    if (!log || entry_layout_init(&hook->layout, env, is_modern()) < 0)
        return error_oom(error);
    int result = load(hook, env, leaves_out_idle, log);
    if (result < 0)
        return explain_refusal(-result, log, error);

    result = take_maps(hook);
    return result < 0 ? error_set(error, -result, "cannot map its state: %s", strerror(-result))
                      : 0;
}

int hook_attach(struct hook *hook, struct error *error)
{
    /* The flush program is run by hand. */
    bpf_program__set_autoattach(hook->skeleton->progs.flush, false);
    int result = hook_bpf__attach(hook->skeleton);
    if (result < 0)
        return error_set(error, -result, "cannot attach to the tracepoints: %s", strerror(-result));
    /* The links keep the programs. libbpf's copy of them takes a third of a megabyte. */
    bpf_object__close(TAKE(hook->skeleton->obj));
    return 0;
}

void hook_clear(struct hook *hook)
{
    mapping_clear(&hook->cpus);
    mapping_clear(&hook->entries);
    mapping_clear(&hook->pairs);
    mapping_clear(&hook->globals);
    while (hook->fd_count)
        close(hook->fds[--hook->fd_count]);
    hook_bpf__destroy(hook->skeleton);
    entry_layout_clear(&hook->layout);
}

int hook_flush(const struct hook *hook, int cpu, struct hook_flush request)
{
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &request, .ctx_size_in = sizeof request,
                .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = (__u32)cpu);

    for (int tries = 0; tries < FLUSH_TRIES; tries++) {
        int result = bpf_prog_test_run_opts(hook->fds[FD_FLUSH], &run);

        if (result < 0 || run.retval != FLUSH_BUSY)
            return result ?: (int)run.retval;
        usleep(10);
    }
    return -EBUSY;
}

uint64_t hook_notices_lost(const struct hook *hook)
{
    return ((const volatile struct hook_bpf__bss *)mapping_at(&hook->globals, 0))->notices_lost;
}

void hook_sweep(const struct hook *hook)
{
    const struct bpf_link *link = hook->skeleton->links.sweep;
    AUTO_CLOSE int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
    char nothing;

    /* The kernel takes a break after each million tasks. */
    while (fd >= 0 && read(fd, &nothing, 1) < 0 && errno == EAGAIN)
        ;
}
