/* One reason why a cgroup lost time, and its words. Nothing here needs a frame, so a cause that was
 * stored reads the same as one that was just found. */
#pragma once

#include <stdio.h>

#include "base/json_put.h"
#include "frames/frame.h"

enum cause_kind {
    CAUSE_NEIGHBOUR,
    CAUSE_LOW_WEIGHT,
    CAUSE_QUOTA,
    CAUSE_THREADS,
    CAUSE_INTERRUPTS,
    CAUSE_STEAL,
    CAUSE_DISK_NEIGHBOUR,
    CAUSE_DISK_LIMIT,
    CAUSE_DISK,
    CAUSE_MEMORY_LIMIT,
    CAUSE_MEMORY,
    CAUSE_KERNEL,
    CAUSE_FROZEN,
    CAUSE_KIND_COUNT,
};

struct cause_spec {
    const char *name;    /* in JSON and in series: "disk_neighbour" */
    const char *lost_to; /* for people: "a neighbour's disk IO" */
    bool is_own;         /* the cgroup does this to itself */
    bool is_quiet;       /* its incidents are recorded, and never announced */
};

extern const struct cause_spec cause_table[CAUSE_KIND_COUNT];

enum limit_unit {
    UNIT_CPUS,
    UNIT_BYTES,
    UNIT_IOPS,
    UNIT_BYTES_PER_S,
    UNIT_COUNT,
};

extern const char *const limit_units[UNIT_COUNT]; /* as JSON has them */

struct cause_limit {
    const char *path; /* of the cgroup that has it; any bytes. NULL if no limit is known. */
    const char *name; /* that cgroup's title if it is not the victim, and else NULL. For `frozen`,
                         that of the widest cgroup above it that is frozen too. */
    double value;
    enum limit_unit unit;
};

#define CAUSE_PROCESSES 3
#define CAUSE_CULPRITS 12

struct cause_process {
    char name[DETAIL_NAME_SIZE];
    uint32_t pid;
};

/* The root cgroup is up to two culprits, with these names. */
#define CULPRIT_HOST "the host's tasks"
#define CULPRIT_MANY "many small cgroups"

struct cause_culprit {
    const char *name, *series; /* plain text */
    const char *path;          /* any bytes; NULL for a workload or namespace */
    double seconds;
    struct cause_process processes[CAUSE_PROCESSES];
    size_t process_count;
};

/* It owns nothing. The strings of one that the judge gives are the frame's, or constant. */
struct cause {
    enum cause_kind kind;
    double seconds; /* lost, summed over tasks */
    bool is_incident;

    /* The heaviest first. For `memory` they are suspects, and have no seconds. */
    struct cause_culprit culprits[CAUSE_CULPRITS];
    size_t culprit_count;

    struct cause_limit limit;
    char device[DETAIL_NAME_SIZE], function[DETAIL_NAME_SIZE]; /* plain text, or "" */
    const char *setting; /* of `low_weight`, such as "cpu.idle"; else NULL */
    uint64_t kills;      /* of processes, for lack of memory */
};

/* Room for any one line below; a longer one is cut. */
#define CAUSE_TEXT_SIZE 1024

/* What the time was lost to, with the limit, device, function or setting, as plain text. It follows
 * "lost 4.6 s to ": "a neighbour's disk IO on nvme0n1", "its CPU quota of 0.5 CPUs". */
const char *cause_phrase(const struct cause *cause, char text[static CAUSE_TEXT_SIZE]);

/* "behind backup.service (restic, pid 8812)", with the word that suits the cause. */
const char *cause_culprit_phrase(const struct cause *cause, size_t index,
                                 char text[static CAUSE_TEXT_SIZE]);

/* "VICTIM lost 4.6 s in 5 s to PHRASE, FIRST CULPRIT'S PHRASE", with no full stop. The cause lasted
 * for `span` seconds. */
const char *cause_sentence(const struct cause *cause, const char *victim, double span,
                           char text[static CAUSE_TEXT_SIZE]);

/* Puts `cause`, `seconds` and `culprits` in an object, and where they apply `limit` (`path`,
 * `name`, `value`, `unit`), `device`, `function`, `setting` and `kills`. */
void cause_put_json(struct json_object **object, const struct cause *cause);

/* With three decimals. NULL when out of memory. */
struct json_object *cause_json_number(double value);
