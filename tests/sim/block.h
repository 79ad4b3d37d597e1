/* Simulated block devices, and loads that each keep some requests going on one. */
#pragma once

#include "host.h"

/* Requests start in the order of their arrival. */
struct sim_disk {
    long channels;
    uint64_t service; /* of a request */
    uint64_t spacing; /* between two starts, for a budget of IOPS */
    bool varies;      /* the service time is exponential */
    bool is_untimed;  /* iostats is off */
};

enum sim_io {
    IO_DIRECT,
    IO_MERGED,    /* another bio is put in front */
    IO_PARTIAL,   /* it completes in two parts */
    IO_TWO_BIOS,  /* likewise, and the second part is a bio that was merged behind */
    IO_FLUSH,     /* an empty request, which completes after the flush that it asks for */
    IO_FUA,       /* data, which completes again after a flush */
    IO_THROTTLED, /* from a kernel thread, with the cgroup in its bio */
    IO_WRITEBACK, /* likewise, with the cgroup only in the head of its large page */
    IO_JOURNAL,   /* likewise, with the cgroup in a page of metadata */
    IO_PASSED_ON, /* by a loop device */
    IO_KINDS
};

struct sim_load {
    int disk, cgroup, depth;
    uint64_t pause; /* the mean, between a completion and the next request */
    enum sim_io io;
};

/* Forgets all disks and loads. */
void sim_clear_disks(void);
/* Puts a new medium in that place. */
void sim_set_disk(int number, struct sim_disk disk);
/* The medium that is there behaves like that from now on. */
void sim_change_disk(int number, struct sim_disk disk);
int sim_start_load(struct sim_load load);
void sim_stop_load(int load);
void sim_hang(int disk, uint64_t time);
/* As sim_pass(), with the disks at work. */
void sim_serve(uint64_t time);
