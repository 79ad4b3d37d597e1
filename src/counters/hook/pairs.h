/* Books time together with whom or what it was lost to, for any resource and from any program.
 *
 * A pair goes to the CPU's bank; if it finds no room there, to the spill; and if that is full, its
 * two sides go to their rows' overflows. So no time is lost, and only light pairs lose their link.
 */
#pragma once

#include "counters/hook/rows.h"

/* Two banks for each CPU. */
SHARED_ARRAY(pairs);
SHARED_ARRAY(spill);

/* The first of a pair's two places. */
static __always_inline __u32 place_of(__u64 victim, __u64 culprit, __u64 number, __u64 where)
{
    __u64 key = hash_of(victim, 64) + culprit + (where << 32) + (number << 16);

    return (__u32)(hash_of(key, 32) * settings.pairs >> 32);
}

static __always_inline struct hook_pair *pair_at(const struct hook_cpu *state, __u32 cpu,
                                                 __u32 place)
{
    __u32 index = (2 * cpu + state->orders.bank) * settings.pairs + place;

    return bpf_map_lookup_elem(&pairs, &index);
}

static __always_inline bool is_same_pair(const struct hook_pair *a, const struct hook_pair *b)
{
    return !((a->victim ^ b->victim) | (a->culprit ^ b->culprit) | (a->where ^ b->where) |
             (a->number ^ b->number));
}

static __always_inline bool spill_pair(const struct hook_pair *pair, __u32 cpu)
{
    struct hook_spill *ring = bpf_map_lookup_elem(&spill, &(__u32){0});
    __u64 head = ring ? *(volatile __u64 *)&ring->head : 0;

    if (!ring || head - *(volatile __u64 *)&ring->tail >= HOOK_SPILLS ||
        __sync_val_compare_and_swap(&ring->head, head, head + 1) != head)
        return false;
    struct hook_pair *place = &ring->pairs[head % HOOK_SPILLS];
    place->culprit = pair->culprit;
    place->count = pair->count;
    place->time = pair->time;
    place->where = pair->where;
    place->number = pair->number;
    place->detail = pair->detail;
    place->next = (__u16)cpu;
    __sync_lock_test_and_set(&place->victim, pair->victim);
    return true;
}

static __always_inline void add_shared(__u64 *overflow, __u64 number, __u64 amount)
{
    barrier_var(number);
    __u64 index = number < NUMBER_COUNT ? settings.at[number] : 0;

    barrier_var(index);
    if (index && index < settings.overflow_width)
        __sync_fetch_and_add(&overflow[index], amount);
}

static __always_inline void add_sides(struct hook_cpu *state, const struct hook_pair *pair,
                                      __u32 cpu)
{
    bool is_cpu = pair->number == NUMBER_WAIT_OTHERS;
    __u64 *victim = open_overflow(state, cpu, ROW_OF(pair->victim));

    if (!victim)
        return;
    if (pair->number == NUMBER_DISK_TIME)
        add_shared(victim, NUMBER_DISK_REQUESTS, pair->count);
    add_shared(victim, pair->number, pair->time);
    if (!is_cpu && pair->number != NUMBER_DISK_OTHERS)
        return;
    __u64 *culprit = overflow_at(0, 0, ROW_OF(pair->culprit));
    if (!culprit || OVERFLOW_TAIL(culprit, settings)->handle != pair->culprit ||
        !(culprit = open_overflow(state, cpu, ROW_OF(pair->culprit))))
        return;
    add_shared(culprit, is_cpu ? NUMBER_WAIT_CAUSED : NUMBER_DISK_CAUSED, pair->time);

    __u64 bit = 1ULL << (is_cpu ? pair->where % 64 : hash_of(pair->where, 6));
    __sync_fetch_and_or(&OVERFLOW_TAIL(victim, settings)->met_on[is_cpu ? BLAME_CPU : BLAME_DISK],
                        bit);
    __sync_fetch_and_or(&OVERFLOW_TAIL(culprit, settings)->met_on[is_cpu ? BLAME_CPU : BLAME_DISK],
                        bit);
}

static __always_inline void swap_words(__u64 *a, __u64 *b)
{
    __u64 word = *(volatile __u64 *)a;

    *(volatile __u64 *)a = *b;
    *(volatile __u64 *)b = word;
}

/* Where both of a pair's places are taken, it takes the lighter one's with a chance that follows
 * its time, so a heavy pair gets in however small its parts are. Returns false if `pair` is left
 * with one that has no place. */
static __always_inline bool place_pair(struct hook_cpu *state, __u32 cpu, struct hook_pair *pair)
{
    __u32 index = place_of(pair->victim, pair->culprit, pair->number, pair->where);
    struct hook_pair *place = pair_at(state, cpu, index);

    if (place && !is_same_pair(place, pair)) {
        struct hook_pair *second = pair_at(state, cpu, index ^ 1);

        if (second && (is_same_pair(second, pair) || second->time < place->time)) {
            place = second;
            index ^= 1;
        }
    }
    if (!place)
        return false;
    if (is_same_pair(place, pair)) {
        place->time += pair->time;
        place->count += pair->detail == PAIR_PROCESS ? 0 : pair->count;
        return true;
    }
    if (!place->victim) {
        place->next = (__u16)bank_of(state)->first_pair;
        bank_of(state)->first_pair = index + 1;
    } else if ((place->time + pair->time) * (next_random(state) >> 16) >> 16 >= pair->time) {
        return false;
    }
    pair->next = place->next;
#pragma unroll
    for (size_t i = 0; i < sizeof *pair / sizeof(__u64); i++)
        swap_words((__u64 *)place + i, (__u64 *)pair + i);
    return !pair->victim;
}

/* `of_cpu` is the CPU whose numbers these are with PerCPU. It leaves anything in `*pair`. */
__noinline int add_pair(struct hook_pair *pair, __u32 of_cpu)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct hook_cpu *state = state_of(cpu);

    if (!settings.pairs || !pair || !state || !pair->time)
        return 0;
    if (state->is_active && !state->adds_pair && (!settings.per_cpu || of_cpu == cpu)) {
        *(volatile __u32 *)&state->adds_pair = 1;
        barrier();
        bool is_placed = place_pair(state, cpu, pair);
        barrier();
        *(volatile __u32 *)&state->adds_pair = 0;
        if (is_placed)
            return 0;
    }
    if (pair->detail != PAIR_PROCESS && !spill_pair(pair, of_cpu))
        add_sides(state, pair, of_cpu);
    return 0;
}

static __always_inline void describe_process(struct hook_pair *pair, __u64 handle,
                                             const struct task_struct *task, __u8 number,
                                             __u64 amount)
{
    const __u64 *name = (const __u64 *)task->group_leader->comm;

    *pair = (struct hook_pair){handle, .time = amount, .where = (__u32)task->tgid, .number = number,
                               .detail = PAIR_PROCESS};
    pair->culprit = name[0];
    pair->count = name[1];
}
