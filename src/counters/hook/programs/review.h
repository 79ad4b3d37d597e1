/* Before a flush that ends a frame, a CPU books the waits and stalls that are still going on there.
 *
 * It finds them on its run queue's own lists, and on its list of tasks that those do not show. So a
 * task that sleeps costs nothing. The lists can change under it, as it holds no lock: a task that
 * it misses is booked the next time, and one that it meets twice has nothing more to book. */
#pragma once

#include "counters/hook/stalls.h"
#include "counters/hook/waits.h"

/* It runs in an interrupt, so it stops after this many steps, and user space has it go on. */
#define REVIEW_STEPS 256

/* Past this length, a stall is not taken to be where its task's last one was. */
#define ASK_AFTER 100000000

/* The fair tasks' list is number 0, and one for each real-time priority follows. */
#define REVIEW_LISTS (1 + FIRST_FAIR_PRIORITY)

static __always_inline struct rq *rq_of(const struct task_struct *task)
{
    const struct cfs_rq *queue = PEEK(task, se.cfs_rq);

    return PEEK(queue, rq);
}

/* Books a stall as of `wait->to`, and returns whether it goes on. A long one waits for its stack.
 */
static __noinline bool review_stall(struct hook_cpu *state, const struct task_struct *task,
                                    struct hook_task *booked)
{
    struct hook_wait *wait = &state->waits[WAIT_OF_REVIEW];
    struct task_stall *stall = &booked->stall;
    __u64 from = stall->booked, asked = globals.asked_count;
    unsigned task_state = PEEK(task, __state);

    if (task_state & TASK_FROZEN)
        __sync_val_compare_and_swap(&stall->booked, from, 0);
    if (task_state != TASK_RUNNING && !is_stalled(task_state, PEEK(task, flags)) &&
        !(stall->is_for_fuse && stall->last_sought == PEEK(task, nvcsw)))
        return true;
    if (task_state == TASK_RUNNING) {
        __u64 queued = PEEK(task, sched_info.last_queued);

        if (!queued)
            return false;
        wait->to = woken_at(booked, queued, PEEK(task, sched_info.run_delay), wait->to);
    } else if (!stall->has_stack && !stall->is_asked &&
               wait->to > stall->since + (*stack_of(stall) ? ASK_AFTER : ASK_AFTER / 100)) {
        barrier_var(asked);
        if (asked < HOOK_ASKED) {
            globals.asked[asked] = (__u32)PEEK(task, pid);
            globals.asked_count = asked + 1;
            stall->is_asked = 1;
        }
        return true;
    }
    if (from && wait->to > from &&
        __sync_val_compare_and_swap(&stall->booked, from, wait->to) == from) {
        wait->from = from;
        wait->victim = handle_of(state, cgroup_of(task, false), false);
    }
    return true;
}

/* Returns whether the task is waiting or stalled. The reads are in an order in which a wait that
 * ends or moves meanwhile can only come out too short. */
static __always_inline bool review_task(struct hook_cpu *state, const struct task_struct *task,
                                        struct hook_task *booked)
{
    struct hook_wait *wait = &state->waits[WAIT_OF_REVIEW];
    const struct rq *rq = rq_of(task);

    wait->cpu = (__u32)PEEK(rq, cpu);
    wait->queue.now = PEEK(rq, clock);
    wait->queue.now += less(bpf_ktime_get_ns() + (__u64)globals.clock_offset, wait->queue.now);
    wait->to = wait->queue.now;
    bool stalls = KEEPS(STALLS) && booked->stall.booked;
    if (stalls) {
        wait->from = ALL;
        stalls = review_stall(state, task, booked);
        book_stall(wait, &booked->stall);
    }
    wait->to = wait->queue.now;
    wait->from = PEEK(task, sched_info.run_delay);
    __u64 queued = PEEK(task, sched_info.last_queued);
    if (!queued)
        return stalls;
    if (PEEK(task, __state) != TASK_RUNNING) {
        if (HAS(DELAYED_DEQUEUE) && PEEK(task, se.sched_delayed)) {
            booked->asleep_at = booked->asleep_at ?: queued;
            globals.times_sleepers = SLEEPER_VOTES;
        }
        return stalls;
    }
    book_waiting(state, wait, task, booked, wait->from + less(wait->to, queued), false);
    return true;
}

/* Gives the next task on the run queue's lists, or NULL at the end of one. */
static __always_inline struct task_struct *next_queued(struct hook_review *review)
{
    struct rq *rq = AT(rq, review->rq);
    __u64 head = review->rq + bpf_core_field_offset(struct rq, cfs_tasks);
    __u64 offset = bpf_core_field_offset(struct task_struct, se.group_node);

    if (review->list) {
        head = review->rq + bpf_core_field_offset(struct rq, rt.active.queue) +
               (review->list - 1) * 2ULL * sizeof(__u64);
        offset = bpf_core_field_offset(struct task_struct, rt.run_list);
    }
    const struct list_head *node = AT(list_head, review->node ?: head);
    __u64 next = (__u64)PEEK(node, next);
    if (next == head || !next) {
        review->list = PEEK(rq, rt.rt_nr_running) ? review->list + 1 : REVIEW_LISTS;
        review->node = 0;
        return NULL;
    }
    /* The task before has left the list, or this is a real-time group. */
    bool is_lost = next == review->node || rq_of(AT(task_struct, next - offset)) != rq;
    review->list += is_lost && review->list;
    review->node = is_lost ? 0 : next;
    return is_lost ? NULL : AT(task_struct, next - offset);
}

static long review_step(__u32 round, struct hook_cpu **context)
{
    struct hook_cpu *state = *context;
    struct hook_review *review = &state->review;
    __u32 cpu = bpf_get_smp_processor_id();
    __u64 *place =
        review->next_listed < review->listed ? listed_at(cpu, review->next_listed) : NULL;

    (void)round;
    if (!place && review->list >= REVIEW_LISTS)
        return 1;
    struct task_struct *task = place ? AT(task_struct, *place) : next_queued(review);
    if (!place && (!task || !PEEK(task, sched_info.last_queued)))
        return 0;
    struct hook_task *booked = place ? find_task(task, false) : open_task(task, false);
    /* Whoever sets the flag again has the task on its list. */
    if (place && booked)
        __sync_lock_test_and_set(&booked->is_listed, 0);
    bool lasts = booked && review_task(state, task, booked);
    if (!place)
        return 0;
    if (lasts && !__sync_lock_test_and_set(&booked->is_listed, 1)) {
        review->next_listed++;
        return 0;
    }
    const __u64 *last = listed_at(cpu, --review->listed);
    *place = last ? *last : 0;
    return 0;
}

SEC("raw_tp")
int review(const struct hook_request *request)
{
    struct hook_cpu *state = state_of(bpf_get_smp_processor_id());

    (void)request;
    if (!state)
        return 0;
    bpf_loop(REVIEW_STEPS, review_step, &state, 0);
    return state->review.list < REVIEW_LISTS ? REPLY_REVIEW : 0;
}
