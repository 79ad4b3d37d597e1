/* The counters that the BPF programs read: one station for each CPU, entered in their map. */
#pragma once

#include "counters/bpf_program.h"
#include "counters/station.h"

/* Opens and enters one closed group. */
int bpf_counters_add(const struct bpf_programs *programs, struct counting *counting,
                     struct station *station, const struct layout_group *group,
                     struct error *error);

/* Closes one group, if it is open. */
void bpf_counters_remove(const struct bpf_programs *programs, struct counting *counting,
                         struct station *station, const struct layout_group *group);

/* Reports a loss for each group that is missing or that the programs could not read, and closes
 * the latter. Returns whether there was any. */
bool bpf_counters_check(const struct bpf_programs *programs, struct counting *counting,
                        struct station *station);
