/* The kernels. tests/live/test_waiting.py, which the guests run too, holds the real ones to the
 * same scenes. */
#include "host.h"

#define BASE                                                                                       \
    (TRAIT(LOOPS) | TRAIT(DELAYS) | TRAIT(QUEUES) | TRAIT(QUOTAS) | TRAIT(QUOTA_CLOCK) |           \
     TRAIT(SAFE_ALLOCATOR) | TRAIT(READS_TIMES) | TRAIT(READS_MEMORY) | TRAIT(CORE_SCHEDULING) |   \
     TRAIT(RECLAIM_TRACEPOINTS) | TRAIT(CPU_STATISTICS) | TRAIT(BLOCK) | TRAIT(BIO_CGROUPS) |      \
     TRAIT(PAGE_CGROUPS))
#define OF_6_12                                                                                    \
    (BASE | TRAIT(WALL_QUOTA_CLOCK) | TRAIT(DELAYED_DEQUEUE) | TRAIT(SCHED_EXT) |                  \
     TRAIT(QUEUE_FEATURES))
#define OF_7_3 (OF_6_12 | TRAIT(TASK_THROTTLING) | TRAIT(PAGE_OBJCG))

const struct sim_model sim_models[SIM_MODELS] = {
    [LINUX_6_1] = {"6.1", .traits = BASE},
    [LINUX_6_1_SCALED] = {"6.1 at a lower frequency", BASE, .pelt_scale = 400},
    [LINUX_6_12] = {"6.12", OF_6_12, .times_sleepers = true},
    [LINUX_6_12_SCALED] = {"6.12 at a lower frequency", OF_6_12, 400, .times_sleepers = true},
    [LINUX_7_3] = {"7.3 that does not time sleepers", .traits = OF_7_3},
    [LINUX_7_3_STOCK] = {"7.3", OF_7_3, .times_sleepers = true},
    [LINUX_DROPS_SWITCHES] = {"7.3 with unreported switches", OF_7_3, .drops_switches = true},
    [LINUX_STORAGE_FAILS] = {"6.1 short of memory", BASE, .storage_fails = true},
};
