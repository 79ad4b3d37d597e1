/* Whose a block request is.
 *
 * A request does not say who made it, and its bios name only the nearest cgroup that has the io
 * controller. So the submitter leaves a ticket, which the completion takes. What a kernel thread
 * submits belongs to the cgroup that the kernel has charged its bio or its pages to. */
#pragma once

#include "counters/hook/disk/block_types.h"
#include "counters/hook/rows.h"

/* A hash map would cost more than all the rest, and so would a cache line that goes to and fro
 * between the submitter's CPU and the completion's. Bios are soon used again. So the ticket of a
 * quick request is left standing, and the same owner's next request in that bio writes nothing. */
SHARED_ARRAY(tickets);

#define QUICK_REQUEST 4000000
/* Jiffies: for which a standing ticket is used as it is, and by which any other outlasts it. */
#define TICKET_RENEWAL 64
#define TICKET_LEAD 16384

/* Of the bio and its device. The verifier takes the difference of two pointers for a number. */
static __always_inline __u64 ticket_key(const struct bio *bio)
{
    __u64 device = (__u64)bio->bi_bdev - (__u64)&globals;

    return hash_of(hash_of(device, 64) + ((__u64)bio - (__u64)&globals), 64);
}

static __always_inline struct ticket_set *tickets_of(__u64 key)
{
    return bpf_map_lookup_elem(&tickets, &(__u32){key >> (64 - TICKET_SET_BITS)});
}

static __always_inline struct ticket *ticket_in(struct ticket_set *set, __u64 key)
{
    for (int i = 0; set && i < TICKET_WAYS; i++)
        if (set->ways[i].key == key)
            return &set->ways[i];
    return NULL;
}

static __always_inline bool keeps_statistics(const struct request_queue *queue)
{
    return HAS(QUEUE_FEATURES) ? queue->limits.features & BLK_FEAT_IO_STAT
                               : queue->queue_flags & QUEUE_IO_STAT;
}

static __always_inline void ticket_put(const struct bio *bio, const struct ticket *ticket)
{
    __u64 key = ticket_key(bio), jiffy = bpf_jiffies64();
    struct ticket_set *set = tickets_of(key);
    struct ticket *place = ticket_in(set, key);

    if (!set ||
        (place && place->owner == ticket->owner && place->issued == ticket->issued &&
         place->is_passed_on == ticket->is_passed_on && jiffy - place->kept_until < TICKET_RENEWAL))
        return;
    if (!place) {
        place = &set->ways[0];
        for (int i = 1; i < TICKET_WAYS; i++)
            if (set->ways[i].kept_until < place->kept_until)
                place = &set->ways[i];
    }
    *place = (struct ticket){key, ticket->owner, ticket->issued, jiffy + TICKET_LEAD,
                             ticket->is_passed_on};
}

static __always_inline void ticket_leave(struct hook_cpu *state, const struct bio *bio,
                                         const struct task_struct *task)
{
    const __u32 loop_worker = PF_WQ_WORKER | PF_LOCAL_THROTTLE;
    __u64 owner = task->flags & PF_KTHREAD ? 0 : handle_of(state, cgroup_of(task, true), true);
    __u64 issued = keeps_statistics(bio->bi_bdev->bd_queue) ? 0 : bpf_ktime_get_ns();

    ticket_put(bio, &(struct ticket){.owner = owner,
                                     .issued = issued,
                                     .is_passed_on = (task->flags & loop_worker) == loop_worker});
}

struct ticket_search {
    const struct bio *bio;
    struct completion *done;
};

/* The ticket is that of the request's first bio, but others may have been merged in front. */
static __always_inline long search_bio(__u32 round, struct ticket_search *search)
{
    __u64 key = ticket_key(search->bio), jiffy = bpf_jiffies64();
    struct ticket *ticket = ticket_in(tickets_of(key), key);

    (void)round;
    if (!ticket) {
        search->bio = search->bio->bi_next;
        return !search->bio;
    }
    search->done->ticket = *ticket;
    if (search->done->now - search->done->start > QUICK_REQUEST)
        *ticket = (struct ticket){0};
    else if (ticket->kept_until > jiffy)
        ticket->kept_until = jiffy;
    return 1;
}

static __always_inline void ticket_take(struct completion *done, const struct bio *first)
{
    struct ticket_search search = {first, done};

    if (!search_bio(0, &search))
        REPEAT(search_bio, &search);
}

/* For a bio that is merged in front of a request. Any ticket that it has is an earlier one's. */
static __always_inline void ticket_drop(const struct bio *bio)
{
    struct ticket *ticket = ticket_in(tickets_of(ticket_key(bio)), ticket_key(bio));

    if (ticket)
        *ticket = (struct ticket){0};
}

static long pass_bio(__u32 round, struct ticket_search *search)
{
    const struct bio *bio = search->bio;

    (void)round;
    if (!bio || bio->bi_iter.bi_size > search->done->bytes)
        return 1;
    search->done->bytes -= bio->bi_iter.bi_size;
    search->bio = bio->bi_next;
    return 0;
}

/* A request has completed only its first `done->bytes`. The bio that will lead the rest gets its
 * ticket. */
static __always_inline void ticket_hand_on(struct completion *done, const struct bio *first)
{
    struct ticket_search search = {first, done};

    ticket_take(done, first);
    REPEAT(pass_bio, &search);
    if (search.bio)
        ticket_put(search.bio, &done->ticket);
}

static __always_inline struct cgroup *cgroup_of_link(const struct list_head *item)
{
    __u64 link = (__u64)item - bpf_core_field_offset(struct cgrp_cset_link, cset_link);

    return cgroup_of_set(PEEK(AT(cgrp_cset_link, link), cset), false);
}

/* The cgroup of our hierarchy that a controller's stands for; NULL for a root. One of another
 * hierarchy stands for the cgroup that its tasks are in, if its oldest and newest sets agree. */
static __noinline struct cgroup *counterpart(struct cgroup *cgroup)
{
    if (!cgroup || !PEEK(cgroup, level))
        return NULL;
    const struct cgroup_root *root = PEEK(cgroup, root);
    if (!settings.cgroup_v1 && !PEEK(root, hierarchy_id))
        return cgroup;

    const struct list_head *first = PEEK(cgroup, cset_links.next);
    if (first == &cgroup->cset_links)
        return NULL;
    struct cgroup *found = cgroup_of_link(first);
    return found == cgroup_of_link(PEEK(cgroup, cset_links.prev)) ? found : NULL;
}

static __always_inline struct cgroup *memory_cgroup_of(const struct bio *bio)
{
    const struct bio_vec *first = bio->bi_io_vec;
    __u64 page = (__u64)PEEK(first, bv_page), head = (__u64)PEEK(AT(page, page), lru.next);

    /* The tail of a large page has its head's address, or on recent kernels a mask for that. */
    if (head & 1)
        page = head > page ? head & page : head - 1;
    __u64 charged = PEEK(AT(page, page), memcg_data);
    if (!charged || charged & MEMCG_DATA_FLAGS)
        return NULL;
    if (HAS(PAGE_OBJCG))
        charged = (__u64)PEEK(AT(obj_cgroup, charged), memcg);
    return PEEK(AT(mem_cgroup, charged), css.cgroup);
}

/* The narrower of what the io and memory controllers say, or else the root. */
static __noinline __u64 charged_owner(struct hook_cpu *state, const struct bio *bio, bool has_pages)
{
    const struct blkcg_gq *group = HAS(BIO_CGROUPS) ? bio->bi_blkg : NULL;
    const struct blkcg *io = group ? group->blkcg : NULL;
    struct cgroup *by_io = io ? counterpart(PEEK(io, css.cgroup)) : NULL;
    struct cgroup *by_memory =
        HAS(PAGE_CGROUPS) && has_pages ? counterpart(memory_cgroup_of(bio)) : NULL;
    bool is_memory = by_memory && (!by_io || PEEK(by_memory, level) > PEEK(by_io, level));

    return by_io || by_memory ? handle_of(state, is_memory ? by_memory : by_io, false)
                              : HANDLE_ROOT;
}
