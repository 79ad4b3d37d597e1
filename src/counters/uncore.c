#include "counters/uncore.h"

#include "counters/station.h"

/* When one of these CPUs goes offline, the kernel moves its events to another of the socket. */
struct uncore_cpu {
    struct station *station;
    int socket;
};

struct uncore {
    struct counting *counting;
    int *socket_ids; /* the kernel's, which on Arm servers are offsets into an ACPI table */
    size_t socket_count;
    struct cpuset sockets;
    bool whole;
    struct uncore_cpu *cpus;
    size_t count;
};

void uncore_close(struct uncore *uncore)
{
    if (!uncore)
        return;
    for (size_t i = 0; i < uncore->count; i++)
        station_free(uncore->counting, uncore->cpus[i].station);
    free(uncore->cpus);
    free(uncore->socket_ids);
    free(uncore);
}
DEFINE_AUTO(struct uncore, uncore_close)

static bool has_groups(const struct counting *counting, int cpu)
{
    for (unsigned i = 0; i < counting->uncore.group_count; i++)
        if (group_on_cpu(counting, &counting->uncore.groups[i], cpu))
            return true;
    return false;
}

/* Sockets are numbered as they are met. Gives a CPU's, or -ENOMEM. */
static int socket_of(struct uncore *uncore, int cpu)
{
    int id = machine_socket_of(uncore->counting->machine, cpu);

    for (size_t socket = 0; socket < uncore->socket_count; socket++)
        if (uncore->socket_ids[socket] == id)
            return (int)socket;
    int *added = ARRAY_APPEND(uncore->socket_ids, uncore->socket_count);
    if (!added)
        return -ENOMEM;
    *added = id;
    return (int)uncore->socket_count - 1;
}

/* A socket is counted whole or not at all. Returns 0 or -ENOMEM. */
static int find_sockets_left_out(struct uncore *uncore, struct cpuset *left_out)
{
    const struct counting *counting = uncore->counting;

    CPUSET_FOR_EACH (cpu, &counting->machine->online) {
        if (cpuset_has(&counting->options->cpus, cpu) || !has_groups(counting, cpu))
            continue;
        int socket = socket_of(uncore, cpu);

        if (socket < 0)
            return socket;
        if (!cpuset_has(left_out, socket))
            log_warning(counting->log,
                        "uncore events are not counted on socket %d: the kernel counts them on "
                        "CPU %d, so add that to CPUs",
                        uncore->socket_ids[socket], cpu);
        cpuset_add(left_out, socket);
    }
    return 0;
}

int uncore_open(struct uncore **opened, struct counting *counting, struct error *error)
{
    AUTO(uncore_close) struct uncore *uncore = calloc(1, sizeof *uncore);
    struct cpuset left_out = {0};

    if (!uncore)
        return error_oom(error);
    uncore->counting = counting;
    if (find_sockets_left_out(uncore, &left_out) < 0)
        return error_oom(error);
    uncore->whole = cpuset_count(&left_out) == 0;
    CPUSET_FOR_EACH (cpu, &counting->machine->online) {
        if (!has_groups(counting, cpu))
            continue;
        int socket = socket_of(uncore, cpu);
        if (socket < 0)
            return error_oom(error);
        if (cpuset_has(&left_out, socket))
            continue;

        struct uncore_cpu *entry = ARRAY_APPEND(uncore->cpus, uncore->count);
        if (!entry)
            return error_oom(error);
        *entry = (struct uncore_cpu){station_new(&counting->uncore, cpu, true), socket};
        if (!entry->station)
            return error_oom(error);
        cpuset_add(&uncore->sockets, socket);
        station_repair(counting, entry->station, -1, NULL);
    }
    *opened = TAKE(uncore);
    return 0;
}

const struct cpuset *uncore_sockets(const struct uncore *uncore)
{
    return &uncore->sockets;
}

int uncore_socket_id(const struct uncore *uncore, int socket)
{
    return uncore->socket_ids[socket];
}

bool uncore_covers(const struct uncore *uncore, unsigned group, int socket)
{
    const struct cpuset *cpus = &uncore->counting->plan->groups[group].cpus;

    for (size_t i = 0; i < uncore->count; i++)
        if (uncore->cpus[i].socket == socket && cpuset_has(cpus, uncore->cpus[i].station->cpu))
            return true;
    return false;
}

bool uncore_is_whole(const struct uncore *uncore)
{
    return uncore->whole;
}

void uncore_collect(struct uncore *uncore)
{
    struct counting *counting = uncore->counting;

    for (size_t i = 0; i < uncore->count; i++) {
        struct station *station = uncore->cpus[i].station;

        if (station_read(counting, station, NULL))
            station_repair(counting, station, -1, NULL);
        counting->sink.charge_socket(counting->sink.context, uncore->cpus[i].socket,
                                     counting->growth);
    }
}
