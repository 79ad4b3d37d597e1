/* libpfm4, loaded when a name first needs it: its tables cost a process a megabyte and more. */
#pragma once

#include <perfmon/pfmlib.h>

#include "events/source.h"

struct libpfm {
    void *library; /* NULL if it could not be loaded */
    __typeof__(pfm_get_os_event_encoding) *encode;
    __typeof__(pfm_get_pmu_info) *pmu_info;
    __typeof__(pfm_get_event_info) *event_info;
    __typeof__(pfm_get_event_attr_info) *attr_info;
    __typeof__(pfm_get_event_next) *event_next;
    __typeof__(pfm_strerror) *describe;
    /* Its hardware PMUs that this machine has. libpfm4 looks at the running CPU, so for a mock
     * machine they are those that are described like the CPU's table. */
    pfm_pmu_info_t *pmus;
    size_t pmu_count;
    bool detected; /* the PMUs are libpfm4's own choice */
};

int libpfm_get(struct resolver *resolver, const struct libpfm **libpfm, struct error *error);

/* The source's `list`. */
int libpfm_list(struct listing *listing);
