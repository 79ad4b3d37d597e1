#include "metrics/builtin.h"

#include "base/array.h"

/* The bytes that pass a memory controller, if the machine has this event. */
#define BYTES_IF(event, bytes) bytes " if has_event(" event ") else "
#define TRANSFERS(event, size) BYTES_IF(event, size " * " event)

/* clang-format off */
#define MEMORY_BYTES_PER_S(intel, amd, hisilicon, alibaba, nvidia) "("                             \
    BYTES_IF("uncore_imc@cas_count_" intel "_sch0@",                                               \
        "64 * (uncore_imc@cas_count_" intel "_sch0@ + uncore_imc@cas_count_" intel "_sch1@)")      \
    TRANSFERS("uncore_imc_free_running@data_" intel "@", "64")                                     \
    TRANSFERS("uncore_imc@data_" intel "s@", "64")                                                 \
    TRANSFERS("amd_umc@event=0xa,rdwrmask=" amd "@", "64")                                         \
    TRANSFERS(hisilicon, "32")                                                                    \
    BYTES_IF("ali_drw@hif_rd@", alibaba)                                                           \
    BYTES_IF("nvidia_scf_pmu@cmem_rd_data@", nvidia)                                               \
    "64 * uncore_imc@cas_count_" intel "@) / duration_time"
/* clang-format on */

static const struct {
    const char *name, *expr, *scale_unit, *description;
} metrics[] = {
    {"ipc", "instructions / cycles", NULL, "Instructions per cycle"},
    {"cpi", "cycles / instructions", NULL, "Cycles per instruction"},
    {"ghz", "cycles / cpu-clock", "1GHz", "Clock rate while running"},
    {"cpus_used", "cpu-clock / 1e9 / duration_time", "1CPUs", "CPUs kept busy"},
    {"cache_miss_percent", "100 * cache-misses / cache-references", "1%",
     "Share of cache references that miss"},
    {"branch_miss_percent", "100 * branch-misses / branches", "1%",
     "Share of branches that are mispredicted"},
    {"cache_mpki", "1000 * cache-misses / instructions", NULL,
     "Cache misses per thousand instructions"},
    {"branch_mpki", "1000 * branch-misses / instructions", NULL,
     "Mispredicted branches per thousand instructions"},
    {"memory_read_bytes_per_s",
     MEMORY_BYTES_PER_S("read", "1", "flux_rd", "64 * ali_drw@hif_rd@",
                        "32 * nvidia_scf_pmu@cmem_rd_data@"),
     "1B/s", "Bytes read from a socket's memory"},
    {"memory_write_bytes_per_s",
     MEMORY_BYTES_PER_S("write", "2", "flux_wr", "64 * (ali_drw@hif_wr@ + ali_drw@hif_rmw@)",
                        "nvidia_scf_pmu@cmem_wr_total_bytes@"),
     "1B/s", "Bytes written to a socket's memory"},
};

int builtin_add(struct definitions *list)
{
    for (size_t i = 0; i < ARRAY_COUNT(metrics); i++) {
        const struct definition definition = {
            .name = (char *)metrics[i].name,
            .expr = (char *)metrics[i].expr,
            .where = "built-in",
            .origin = ORIGIN_BUILT_IN,
            .scale_unit = metrics[i].scale_unit,
            .description = metrics[i].description,
        };

        if (definitions_add(list, &definition) < 0)
            return -ENOMEM;
    }
    return 0;
}
