#include "counters/bpf/traits.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <string.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "machine/kernel_traits.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define MOST_SIGNS 6

static const char *const signs[TRAIT_COUNT][MOST_SIGNS] = {
#define SIGNS(name, words, ...) [TRAIT_##name] = {__VA_ARGS__},
    KERNEL_TRAITS(SIGNS)};

static bool has_field(const struct btf *btf, const struct btf_type *type, const char *field)
{
    for (int i = 0; btf_is_struct(type) && i < btf_vlen(type); i++) {
        const struct btf_member *member = &btf_members(type)[i];

        if (member->name_off ? strcmp(btf__name_by_offset(btf, member->name_off), field) == 0
                             : has_field(btf, btf__type_by_id(btf, member->type), field))
            return true;
    }
    return false;
}

/* One pass over the kernel's 100,000 types, most of which have the wrong start to their name. */
static uint64_t find_lacks(const struct btf *btf)
{
    bool found[TRAIT_COUNT][MOST_SIGNS] = {0}, starts[256][128] = {0};
    uint64_t lacks = 0;

    for (int trait = 0; trait < TRAIT_COUNT; trait++)
        for (const char *const *sign = signs[trait]; *sign; sign++)
            starts[(unsigned char)(*sign)[0]][(*sign)[1] & 127] = true;
    for (__u32 id = 1, count = btf__type_cnt(btf); id < count; id++) {
        const struct btf_type *type = btf__type_by_id(btf, id);
        const char *name = btf_is_struct(type) || btf_is_func(type) || btf_is_typedef(type)
                               ? btf__name_by_offset(btf, type->name_off)
                               : "";
        size_t length = *name && starts[(unsigned char)name[0]][name[1] & 127] ? strlen(name) : 0;

        for (int trait = 0; length && trait < TRAIT_COUNT; trait++)
            for (int i = 0; signs[trait][i]; i++) {
                const char *sign = signs[trait][i];

                if (sign[0] == name[0] && strncmp(sign, name, length) == 0)
                    found[trait][i] |= !sign[length] || (sign[length] == '.' &&
                                                         has_field(btf, type, sign + length + 1));
            }
    }
    for (int trait = 0; trait < TRAIT_COUNT; trait++)
        for (int i = 0; signs[trait][i]; i++)
            lacks |= (uint64_t)!found[trait][i] << trait;
    return lacks;
}

/* Both are per-CPU variables, so they are equally far apart on each CPU. 0 if that is not known. */
static int64_t find_statistics(const struct btf *btf)
{
    __u32 id = btf__type_cnt(btf);
    int64_t statistics = -1, queue = -1;

    /* The section is among the last types. */
    while (--id && !(btf_is_datasec(btf__type_by_id(btf, id)) &&
                     !strcmp(btf__name_by_offset(btf, btf__type_by_id(btf, id)->name_off),
                             ".data..percpu")))
        ;
    const struct btf_type *section = btf__type_by_id(btf, id);
    for (int i = 0; id && i < btf_vlen(section); i++) {
        const struct btf_var_secinfo *variable = &btf_var_secinfos(section)[i];
        const char *name = btf__name_by_offset(btf, btf__type_by_id(btf, variable->type)->name_off);

        statistics = strcmp(name, "kernel_cpustat") ? statistics : variable->offset;
        queue = strcmp(name, "runqueues") ? queue : variable->offset;
    }
    return statistics < 0 || queue < 0 ? 0 : statistics - queue;
}

/* The call has no arguments, so the verifier always objects: to those, or to the helper. libbpf's
 * own probe does not know the newer words. */
static bool lacks_helper(enum bpf_func_id helper)
{
    const struct bpf_insn code[] = {{.code = BPF_JMP | BPF_CALL, .imm = (__s32)helper},
                                    {.code = BPF_JMP | BPF_EXIT}};
    char log[1024] = "";
    LIBBPF_OPTS(bpf_prog_load_opts, options, .log_buf = log, .log_size = sizeof log);
    AUTO_CLOSE int fd =
        bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", code, ARRAY_COUNT(code), &options);

    return fd < 0 && (strstr(log, "cannot use helper") || strstr(log, "unknown func"));
}

int traits_probe(struct machine *machine, struct error *error)
{
    libbpf_print_fn_t print = libbpf_set_print(NULL);
    struct btf *btf = btf__parse_raw(KERNEL_BTF);
    int code = errno;

    libbpf_set_print(print);
    if (!btf && code == ENOENT)
        return error_set(error, code,
                         "there is no " KERNEL_BTF ": it takes a kernel built with "
                         "CONFIG_DEBUG_INFO_BTF");
    if (!btf)
        return error_set(error, ENOTSUP, "cannot read " KERNEL_BTF ": %s", strerror(code));
    uint64_t found = find_lacks(btf);
    machine->statistics_offset = find_statistics(btf);
    btf__free(btf);
    if (found & TRAIT(LOOPS))
        return error_set(error, ENOTSUP,
                         "the kernel is too old: it lacks bpf_loop, which came with Linux 5.17");

    found |= lacks_helper(BPF_FUNC_perf_event_read_value) ? TRAIT(READS_TIMES) : 0;
    found |= lacks_helper(BPF_FUNC_probe_read_kernel) ? TRAIT(READS_MEMORY) : 0;
    found |= !(found & TRAIT(QUOTAS)) && found & TRAIT(QUOTA_CLOCK) ? TRAIT(QUEUES) : 0;
    machine->kernel_lacks = found | (machine->statistics_offset ? 0 : TRAIT(CPU_STATISTICS));
    return 0;
}
