/* Reads a CPU's perf counters, and adds their growth to the row that is being charged. */
#pragma once

#include "counters/hook/rows.h"

/* Up to this many counters in memory are read without a loop or a call. */
#define UNROLLED 4

/* Two clocks that differ by less than this many nanoseconds were only read moments apart. */
#define CLOCK_SLACK 20000

/* For each CPU, an element for each reader. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} counters SEC(".maps");

/* An error reads as a negative number. Whatever follows one, or a reopened counter's fall, is a
 * new baseline and no growth. Up to `keep` of the growth is left for the next time. */
static __always_inline __u64 advance(struct hook_reader *reader, __s64 value, __u64 keep)
{
    __u64 last = reader->last, growth = (__u64)value - last;

    if (value < 0)
        reader->failed = (__u32)-value;
    growth &= ~((__s64)((__u64)value | last | growth) >> 63);
    keep = MIN(keep, growth);
    reader->last = (__u64)value - keep;
    return growth - keep;
}

static __always_inline __s64 read_counter(__u32 cpu, __u32 index)
{
    return (__s64)bpf_perf_event_read(&counters, cpu * settings.readers + index);
}

static __always_inline void read_memory(struct hook_cpu *state, __u32 cpu, __u64 *entry,
                                        __u32 index, __u64 keep)
{
    struct hook_reader *reader = &state->readers[index];
    __s64 value;

    if (settings.hybrid && reader->absent)
        return;
    if (HOOK_CASTS && reader->event) {
        const struct perf_event *event = CAST(perf_event, reader->event);

        value = *(const __s64 *)&event->count;
    } else {
        value = read_counter(cpu, index);
    }
    entry[settings.first_reader + index] += advance(reader, value, keep);
}

/* Reads all counters in memory, and leaves some growth of each kind for the next charge. */
__noinline int read_all_memory(__u32 cpu, __u64 keep_faults, __u64 keep_others)
{
    struct hook_cpu *state = state_of(cpu);
    __u64 *entry = state ? entry_of(state, cpu) : NULL;

    for (__u32 i = 0; entry && i < HOOK_MAX_READERS && i < settings.memory_readers; i++) {
        /* The compiler would start a pointer before the array, which the verifier refuses. */
        barrier_var(i);
        read_memory(state, cpu, entry, i,
                    settings.kinds[i] == READER_FAULTS ? keep_faults : keep_others);
    }
    return 0;
}

static __always_inline void charge_memory(struct hook_cpu *state, __u32 cpu, __u64 *entry)
{
    if (settings.memory_readers > UNROLLED) {
        read_all_memory(cpu, 0, 0);
        return;
    }
#pragma unroll
    for (__u32 i = 0; i < UNROLLED; i++)
        if (i < settings.memory_readers)
            read_memory(state, cpu, entry, i, 0);
}

/* The map keeps a counter alive, and user space forgets the address before it takes one out. */
static __always_inline void find_events(struct hook_cpu *state, __u32 cpu)
{
    if (!HOOK_CASTS || !HAS(READS_MEMORY))
        return;
    __u64 elements = address_of(state, &counters);
    elements += bpf_core_field_offset(struct bpf_array, ptrs) + 8ULL * cpu * settings.readers;

    for (__u32 i = 0; i < HOOK_MAX_READERS && i < settings.memory_readers; i++) {
        const struct bpf_event_entry *element = NULL;

        barrier_var(i);
        if (state->readers[i].event)
            continue;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        bpf_probe_read_kernel(&element, sizeof(void *), (void *)(elements + 8ULL * i));
        state->readers[i].event = (__u64)BPF_CORE_READ(element, event);
    }
}

/* What becomes of the growth of devices. */
enum {
    GROWTH_DROPPED, /* it is that of slices that were not read */
    GROWTH_EMPTY,   /* nothing has happened since the last read */
    GROWTH_TAKEN,   /* more than this: it also stands for slices that were not read */
};

/* `ran` is ALL, or 0 if the counter was off the PMU, where a read adds nothing to it. */
static __always_inline void take_growth(struct hook_reader *reader, __u64 *entry, __u32 index,
                                        __u64 growth, __u64 use, __u64 sample_offset, __u64 ran)
{
    __u32 place = settings.first_reader + index;

    /* Without a branch, which the verifier would have to follow for each counter. */
    __u64 taken = (__u64)((__s64)(GROWTH_EMPTY - use) >> 63);
    entry[place] += growth & taken;
    if (!settings.budget)
        return;
    __u64 empty = (use & 1) * ~taken & ran & 1;
    reader->sample = (growth - (reader->empty & ran)) * (use - GROWTH_TAKEN) & taken;
    entry[place + sample_offset] += reader->sample;
    reader->empty += empty * (growth - reader->empty);
}

/* Where the kernel does not tell a group's times, a clock in the group gives its time running, and
 * a free one its time enabled. Gives take_growth()'s `ran`. */
static __always_inline __u64 read_leader(struct hook_cpu *state, __u32 cpu, __u64 *entry,
                                         __u32 index, __u64 use, __u64 sample_offset)
{
    struct hook_reader *reader = &state->readers[index];
    struct hook_reading *value = &state->sampling.reading;

    if (HAS(READS_TIMES)) {
        __s64 result = bpf_perf_event_read_value(&counters, cpu * settings.readers + index,
                                                 (void *)value, sizeof *value);
        if (result < 0)
            value->counter = (__u64)result;
    } else {
        value->counter = (__u64)read_counter(cpu, index);
        /* In this order, a stall between the two is an excess that the next read takes back. */
        value->enabled = (__u64)read_counter(cpu, index + 1);
        value->running = (__u64)read_counter(cpu, index + 2);
    }
    __u64 growth = advance(reader, (__s64)value->counter, 0);
    if ((__s64)value->counter < 0)
        return 0;
    __u64 enabled = advance(reader + 1, (__s64)value->enabled, 0);
    __u64 running = advance(reader + 2, (__s64)value->running, 0);
    if (!HAS(READS_TIMES)) {
        reader[2].last -= less(running, enabled);
        running = running && running + CLOCK_SLACK > enabled ? enabled : running;
    }
    __u64 negated = -running;
    barrier_var(negated);
    __u64 ran = (__u64)((__s64)negated >> 63);
    take_growth(reader, entry, index, growth, use, sample_offset, ran);
    take_growth(reader + 1, entry, index + 1, enabled, use, sample_offset, ALL);
    reader[2].empty = reader[1].empty;
    take_growth(reader + 2, entry, index + 2, running, use, sample_offset, ran);
    return ran;
}

/* From a device's count in an entry to what its samples of this kind of slice stand for. */
static __always_inline __u64 offset_of_samples(__u32 slice_kind)
{
    __u64 kind = slice_kind & 1;

    /* The compiler would choose between two offsets, and the verifier go through both. Linux 6.1
     * forgets the bounds of a number on the stack, unless it has 64 bits. */
    barrier_var(kind);
    return (kind + 1) * (settings.readers - settings.memory_readers);
}

/* BPF has no call that reads a whole group, so each member is read by itself. */
__noinline int read_devices(__u32 cpu, __u64 use, __u32 slice_kind)
{
    struct hook_cpu *state = state_of(cpu);
    __u64 *entry = state ? entry_of(state, cpu) : NULL;
    __u64 sample_offset = offset_of_samples(slice_kind), ran = 0;

    for (__u32 i = settings.memory_readers; entry && i < HOOK_MAX_READERS && i < settings.readers;
         i++) {
        barrier_var(i);
        struct hook_reader *reader = &state->readers[i];

        if (settings.kinds[i] == READER_TIME || (settings.hybrid && reader->absent))
            continue;
        if (settings.kinds[i] == READER_LEADER)
            ran = read_leader(state, cpu, entry, i, use, sample_offset);
        else
            take_growth(reader, entry, i, advance(reader, read_counter(cpu, i), 0), use,
                        sample_offset, settings.kinds[i] == READER_MEMBER ? ran : ALL);
    }
    return 0;
}

/* The slice that was just read stands for no others after all. */
__noinline int drop_sample(__u32 cpu, __u32 slice_kind)
{
    struct hook_cpu *state = state_of(cpu);
    __u64 *entry = state ? entry_of(state, cpu) : NULL;
    __u64 sample_offset = offset_of_samples(slice_kind);

    /* Linux 6.1 verifies this also where it is never called. */
    if (!settings.budget)
        return 0;
    for (__u32 i = settings.memory_readers; entry && i < HOOK_MAX_READERS && i < settings.readers;
         i++) {
        barrier_var(i);
        entry[settings.first_reader + i + sample_offset] -= state->readers[i].sample;
        state->readers[i].sample = 0;
    }
    return 0;
}
