/* The fields of the block layer and of pages that the disk programs read. */
#pragma once

#include "counters/hook/kernel_types.h"

#define PF_WQ_WORKER 0x20
#define PF_LOCAL_THROTTLE 0x100000

#define REQ_OP_MASK 0xff
#define REQ_OP_WRITE 1
#define REQ_META (1 << 12)
#define QUEUE_IO_STAT (1 << 7)
#define BLK_FEAT_IO_STAT (1 << 4)
#define MEMCG_DATA_FLAGS 3 /* set on the kernel's own memory */

struct gendisk {
    int major, first_minor;
    __u64 diskseq;
} RELOCATED;

struct block_device {
    struct request_queue *bd_queue;
} RELOCATED;

struct request_queue {
    struct gendisk *disk;
    unsigned long queue_flags;
    struct queue_limits {
        unsigned int features;
    } RELOCATED limits;
} RELOCATED;

struct blkcg {
    struct cgroup_subsys_state css;
} RELOCATED;

struct blkcg_gq {
    struct blkcg *blkcg;
} RELOCATED;

struct mem_cgroup {
    struct cgroup_subsys_state css;
} RELOCATED;

struct obj_cgroup {
    struct mem_cgroup *memcg;
} RELOCATED;

struct cgrp_cset_link {
    struct css_set *cset;
    struct list_head cset_link;
} RELOCATED;

struct page {
    struct list_head lru; /* whose first word is odd in the tail of a large page */
    unsigned long memcg_data;
} RELOCATED;

struct bio_vec {
    struct page *bv_page;
} RELOCATED;

struct bvec_iter {
    unsigned int bi_size;
} RELOCATED;

struct bio {
    struct bio *bi_next;
    struct block_device *bi_bdev;
    struct bvec_iter bi_iter;
    struct bio_vec *bi_io_vec;
    struct blkcg_gq *bi_blkg;
} RELOCATED;

struct request {
    struct request_queue *q;
    unsigned int cmd_flags;
    unsigned int __data_len; /* NOLINT(bugprone-reserved-identifier, cert-dcl*) */
    struct bio *bio;
    struct block_device *part; /* only if the device keeps statistics */
    __u64 start_time_ns;
    void *end_io;
} RELOCATED;
