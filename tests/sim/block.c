#include "block.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "counters/hook/disk/block_types.h"
#include "kernel.h"
#include "maps.h"
#include "unit.h"

#define DISKS 4
#define CHANNELS 64
#define SLOTS 512
#define BYTES 4096
#define REQ_OP_FLUSH 2

struct device {
    struct sim_disk model;
    struct gendisk gendisk;
    struct request_queue queue;
    struct block_device whole;
    uint64_t free_at[CHANNELS], next_start;
};

/* One of a load's requests, or the pause between two. */
struct slot {
    struct sim_load load;
    int number;
    bool is_pending, is_stopped;
    uint64_t issued, due;
    struct request request;
    struct bio *bios[2];
    struct bio_vec vector;
    struct page pages[2];
    struct mem_cgroup memory;
    struct obj_cgroup objects;
    struct blkcg io;
    struct blkcg_gq group;
};

static struct {
    struct device devices[DISKS];
    struct slot slots[SLOTS];
    struct bio bios[2 * SLOTS], *free_bios[2 * SLOTS]; /* the last to be freed is the next used */
    int count, free_count;
    uint64_t media;
} block;

void sim_clear_disks(void)
{
    block.count = 0;
    for (block.free_count = 0; block.free_count < 2 * SLOTS; block.free_count++)
        block.free_bios[block.free_count] = &block.bios[block.free_count];
}

void sim_set_disk(int number, struct sim_disk disk)
{
    struct device *device = &block.devices[number];
    bool has_features = sim_traits() & TRAIT(QUEUE_FEATURES);

    *device = (struct device){disk,
                              {8, 16 * number, ++block.media},
                              {.disk = &device->gendisk},
                              .whole = {&device->queue}};
    device->queue.queue_flags = disk.is_untimed == has_features ? QUEUE_IO_STAT : 0;
    device->queue.limits.features = disk.is_untimed != has_features ? BLK_FEAT_IO_STAT : 0;
}

void sim_change_disk(int number, struct sim_disk disk)
{
    block.devices[number].model = disk;
}

int sim_start_load(struct sim_load load)
{
    int number = block.count;

    ck_assert_int_le(number + load.depth, SLOTS);
    for (int i = 0; i < load.depth; i++)
        block.slots[block.count++] =
            (struct slot){load, number, .due = sim.now + sim_random(50000)};
    return number;
}

void sim_stop_load(int load)
{
    for (int i = load; i < block.count && block.slots[i].number == load; i++)
        block.slots[i].is_stopped = true;
}

void sim_hang(int disk, uint64_t time)
{
    for (struct slot *slot = block.slots; slot < block.slots + block.count; slot++)
        slot->due += slot->load.disk == disk && slot->is_pending ? time : 0;
    for (int i = 0; i < CHANNELS; i++)
        block.devices[disk].free_at[i] += time;
}

static uint64_t exponential(uint64_t mean)
{
    return (uint64_t)(-log((double)(sim_random(1 << 20) + 1) / (1 << 20)) * (double)mean);
}

static uint64_t take_channel(struct device *device)
{
    const struct sim_disk *model = &device->model;
    uint64_t *channel = device->free_at;

    for (int i = 1; i < model->channels; i++)
        channel = device->free_at[i] < *channel ? &device->free_at[i] : channel;
    uint64_t start = MAX(MAX(sim.now, device->next_start), *channel);
    device->next_start = start + model->spacing;
    return *channel = start + 1 + (model->varies ? exponential(model->service) : model->service);
}

static void charge(struct slot *slot)
{
    enum sim_io io = slot->load.io;
    struct cgroup *cgroup = &sim.cgroups[slot->load.cgroup].kernel, *root = &sim.cgroups[0].kernel;
    void *charged = sim_traits() & TRAIT(PAGE_OBJCG) ? (void *)&slot->objects : &slot->memory;

    slot->io.css.cgroup = io == IO_THROTTLED || io == IO_PASSED_ON ? cgroup : root;
    slot->group.blkcg = &slot->io;
    slot->memory.css.cgroup = io == IO_WRITEBACK || io == IO_JOURNAL ? cgroup : root;
    slot->objects.memcg = &slot->memory;
    slot->pages[0].memcg_data = (unsigned long)charged;
    slot->pages[1].lru.next = (void *)((char *)&slot->pages[0] + 1);
    slot->vector.bv_page = &slot->pages[io == IO_WRITEBACK];
}

static void submit(struct slot *slot)
{
    enum sim_io io = slot->load.io;
    struct device *device = &block.devices[slot->load.disk];
    struct sim_task task = {.kernel.cgroups = &sim.cgroups[slot->load.cgroup].set};
    struct sim_cpu *cpu = &sim.cpus[sim.cpu = (int)sim_random((unsigned)sim.cpu_count)];
    struct sim_task *current = cpu->current;

    charge(slot);
    for (int i = 0; i < 2; i++) {
        slot->bios[i] = block.free_bios[--block.free_count];
        *slot->bios[i] = (struct bio){NULL,
                                      &device->whole,
                                      {io == IO_TWO_BIOS ? BYTES / 2 : BYTES},
                                      &slot->vector,
                                      &slot->group};
    }
    slot->request = (struct request){
        &device->queue, io == IO_DIRECT ? 0 : REQ_OP_WRITE | (io == IO_JOURNAL ? REQ_META : 0),
        io == IO_FLUSH ? 0 : BYTES, .bio = slot->bios[0]};
    if (!device->model.is_untimed)
        slot->request.part = &device->whole;
    slot->request.start_time_ns = device->model.is_untimed ? sim_random(sim.now) : sim.now;

    if (io >= IO_THROTTLED)
        task.kernel = (struct task_struct){.flags = PF_KTHREAD | PF_WQ_WORKER,
                                           .cgroups = &sim.cgroups[0].set};
    task.kernel.flags |= io == IO_PASSED_ON ? PF_LOCAL_THROTTLE : 0;
    task.kernel.group_leader = &task.kernel;
    strcpy(task.kernel.comm, "submitter");
    cpu->current = &task;
    if (sim.is_attached)
        on_request((void *[]){slot->bios[io == IO_MERGED]});
    if (sim.is_attached && io == IO_MERGED)
        on_front_merge((void *[]){slot->bios[0]});
    slot->bios[0]->bi_next = io == IO_MERGED || io == IO_TWO_BIOS ? slot->bios[1] : NULL;
    cpu->current = current;
    slot->issued = sim.now;
    slot->due = take_channel(device);
}

static void trace(struct request request, uintptr_t bytes)
{
    sim.cpu = (int)sim_random((unsigned)sim.cpu_count);
    if (sim.is_attached) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        on_completion((void *[]){&request, NULL, (void *)bytes});
}

static void complete(struct slot *slot)
{
    enum sim_io io = slot->load.io;
    struct request request = slot->request;
    uint64_t *truth = sim.cgroups[slot->load.cgroup].truth.numbers;

    if (io == IO_PARTIAL || io == IO_TWO_BIOS) {
        trace(request, BYTES / 2);
        request.bio = slot->bios[io == IO_TWO_BIOS];
        request.__data_len = BYTES / 2;
    } else if (io == IO_FUA) {
        request.end_io = slot;
        trace(request, BYTES);
        request.end_io = NULL;
        request.__data_len = 0;
    }
    if (io == IO_FLUSH || io == IO_FUA)
        trace((struct request){request.q, REQ_OP_FLUSH, .start_time_ns = slot->issued,
                               .end_io = slot},
              0);
    trace(request, request.__data_len);
    for (int i = 0; i < 2; i++)
        block.free_bios[block.free_count++] = slot->bios[i];

    if (sim.is_attached && io != IO_PASSED_ON) {
        truth[NUMBER_DISK_REQUESTS]++;
        truth[NUMBER_DISK_TIME] += sim.now - MAX(slot->issued, sim_maps.globals->began_at);
    }
    slot->due = sim.now + 5000 + sim_random(20000) + exponential(slot->load.pause);
}

void sim_serve(uint64_t time)
{
    for (uint64_t end = sim.now + time; sim.now < end;) {
        struct slot *next = NULL;

        for (struct slot *slot = block.slots; slot < block.slots + block.count; slot++)
            if ((slot->is_pending || !slot->is_stopped) && slot->due < (next ? next->due : end))
                next = slot;
        sim_pass((next ? next->due : end) - sim.now);
        if (!next)
            break;
        (next->is_pending ? complete : submit)(next);
        next->is_pending = !next->is_pending;
    }
}
