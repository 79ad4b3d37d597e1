/* The hook: all BPF programs. It is compiled with and without HOOK_CASTS, as libbpf 1.1 cannot load
 * a call of a kernel function that is missing, and natively for the simulator. */
#include "counters/hook/programs/disk.h"
#include "counters/hook/programs/flush.h"
#include "counters/hook/programs/fuse.h"
#include "counters/hook/programs/migration.h"
#include "counters/hook/programs/move.h"
#include "counters/hook/programs/notices.h"
#include "counters/hook/programs/reclaim.h"
#include "counters/hook/programs/review.h"
#include "counters/hook/programs/survey.h"
#include "counters/hook/programs/switch.h"
#include "counters/hook/programs/symbol.h"

char program_license[] SEC("license") = "Dual MIT/GPL";
