/* Counts block requests, and blames their delay on those whom the device served meanwhile.
 *
 * Device-mapper and md pass bios on, so only the device at the bottom has requests. */
#pragma once

#include "counters/hook/disk/devices.h"
#include "counters/hook/disk/owners.h"
#include "counters/hook/pairs.h"

/* A delay is shared out by looking at one moment for each millisecond of it, up to this many. */
#define DELAY_MOMENTS 8

/* One request in this many names its process. An asynchronous flood hardly runs and never stalls.
 */
#define NAMED_REQUESTS 16

static __always_inline void book_disk(struct hook_cpu *state, enum hook_number number,
                                      __u64 culprit, __u64 time)
{
    struct hook_pair *pair = &state->disk_pair;

    *pair =
        (struct hook_pair){state->completion.owner, .time = time, .where = state->completion.device,
                           .number = (__u8)number, .detail = PAIR_DEVICE};
    pair->culprit = culprit;
    pair->count = !culprit;
    add_pair(pair, bpf_get_smp_processor_id());
}

struct delay_walk {
    struct hook_cpu *state;
    const struct disk *disk;
    __u64 first, step, share;
};

static long blame_moment(__u32 round, struct delay_walk *walk)
{
    __u64 culprit = disk_served(walk->disk, walk->first + round * walk->step);

    if (culprit && culprit != walk->state->completion.owner)
        book_disk(walk->state, NUMBER_DISK_OTHERS, culprit, walk->share);
    return 0;
}

/* A request is taken to have waited first, and to have been served last. If it is older than the
 * device's turns, those that are known stand for the rest. */
static __always_inline void blame_delay(struct hook_cpu *state, const struct disk *disk,
                                        __u64 delay)
{
    const struct completion *done = &state->completion;

    if (!delay)
        return;
    __u64 from = MAX(done->start, TURN(disk, disk->latest + 1)->begin);
    __u64 span = from == done->start ? delay : less(done->now, from);
    __u64 moments = MIN((delay >> 20) + 1, DELAY_MOMENTS), step = span / moments;
    struct delay_walk walk = {state, disk, from + (step * (next_random(state) >> 22) >> 10), step,
                              delay / moments};

    bpf_loop((__u32)moments, blame_moment, &walk, 0);
}

/* Nothing is counted from before the start. */
static __always_inline __u64 counted_time(const struct completion *done)
{
    return less(done->now, MAX(done->start, globals.began_at));
}

/* A global function, so that the verifier goes through it once. */
__noinline int follow_device(void)
{
    struct hook_cpu *state = state_of(bpf_get_smp_processor_id());

    if (!KEEPS(DISK_BLAME) || !state)
        return 0;
    const struct completion *done = &state->completion;
    struct disk *disk = disk_find(done->device, done->medium);
    if (!disk)
        return 0;
    if (!done->bytes && done->owner && TURN(disk, disk->latest)->owner == UNCLAIMED)
        TURN(disk, disk->latest)->owner = done->culprit;

    struct disk_pace *pace = done->owner ? disk_pace(disk, done->operation, done->bytes) : NULL;
    bool is_slow = pace && is_delayed(pace, done->now - done->start);
    __u16 *skipped = &state->skipped[done->medium % SKIP_PLACES];
    if (done->now < TURN(disk, disk->latest)->end + DISK_GRAIN) {
        ++*skipped;
    } else {
        disk->skipped = moved_toward(disk->skipped, *skipped * SKIP_UNIT, 16);
        *skipped = 0;
        if (pace)
            disk_learn_load(disk, pace, done, is_slow);
        disk_add_turn(disk,
                      pace && disk_has_slowed(disk, pace, done->now, is_slow) ? 0 : done->culprit,
                      done->start, done->now);
    }
    if (!pace || done->start == done->now)
        return 0;
    const struct disk_turn *last = TURN(disk, disk->latest);
    bool has_shared = last->owner != done->owner || last->begin > done->start;
    __u64 delay = done->is_counted && has_shared
                      ? disk_delay(disk, pace, done->now - done->start, is_slow)
                      : 0;
    if (done->now >= disk->completed + DISK_GRAIN)
        disk_learn(disk, pace, done->start, done->now);
    blame_delay(state, disk, MIN(delay, counted_time(done)));
    return 0;
}

static __always_inline void count_request(struct hook_cpu *state, const struct request *request)
{
    struct completion *done = &state->completion;
    const struct ticket *ticket = &done->ticket;

    ticket_take(done, request->bio);
    done->start = MIN(request->part ? done->start : ticket->issued ?: ALL, done->now);
    done->owner = ticket->owner;
    if (!done->owner)
        done->owner =
            charged_owner(state, request->bio, done->bytes && done->operation <= REQ_OP_WRITE);

    /* A file system writes its journal and its metadata, and flushes them, for all who use it. */
    bool is_common = (done->operation == REQ_OP_WRITE && request->cmd_flags & REQ_META) ||
                     (!done->bytes && !ticket->owner);
    done->culprit = is_common ? 0 : done->owner;
    done->is_counted = !ticket->is_passed_on;
    if (done->is_counted)
        book_disk(state, NUMBER_DISK_TIME, 0, counted_time(done) ?: 1);
}

static __noinline void name_submitter(struct hook_cpu *state, const struct task_struct *task)
{
    struct hook_pair pair;

    describe_process(&pair, handle_of(state, cgroup_of(task, true), true), task,
                     NUMBER_DISK_REQUESTS, NAMED_REQUESTS);
    add_pair(&pair, bpf_get_smp_processor_id());
}

SEC("tp_btf/block_getrq")
int on_request(void **arguments)
{
    struct hook_cpu *state = state_of(bpf_get_smp_processor_id());

    if (!state)
        return 0;
    __u64 since = start_timing(state);
    const struct task_struct *task = bpf_get_current_task_btf();
    ticket_leave(state, arguments[0], task);
    if (settings.names_processes && !(task->flags & PF_KTHREAD) &&
        hash_of(++state->submitted, 32) < (1ULL << 32) / NAMED_REQUESTS)
        name_submitter(state, task);
    stop_timing(&state->timing.other_cost, since);
    return 0;
}

SEC("tp_btf/block_bio_frontmerge")
int on_front_merge(void **arguments)
{
    ticket_drop(arguments[0]);
    return 0;
}

SEC("tp_btf/block_rq_complete")
int on_completion(void **arguments)
{
    struct hook_cpu *state = state_of(bpf_get_smp_processor_id());
    const struct request *request = arguments[0];
    const struct gendisk *gendisk = request->q->disk;

    if (!state || !gendisk)
        return 0;
    if ((__u32)(__u64)arguments[2] < request->__data_len) {
        state->completion = (struct completion){.now = ALL, .bytes = (__u32)(__u64)arguments[2]};
        if (request->bio && !request->end_io)
            ticket_hand_on(&state->completion, request->bio);
        return 0;
    }
    __u64 since = start_timing(state);
    state->completion =
        (struct completion){.culprit = UNCLAIMED,
                            .start = request->start_time_ns,
                            .now = since ?: bpf_ktime_get_ns(),
                            .medium = gendisk->diskseq,
                            .device = (__u32)gendisk->major << 20 | (__u32)gendisk->first_minor,
                            .operation = request->cmd_flags & REQ_OP_MASK,
                            .bytes = request->__data_len};

    /* The others are steps of a request: a flush, the data between two flushes, or a multipath
     * device's copy. Commands that are passed through to a driver are like them. */
    if (request->bio && !request->end_io)
        count_request(state, request);
    follow_device();
    stop_timing(&state->timing.other_cost, since);
    return 0;
}
