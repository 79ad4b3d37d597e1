/* Writes a snapshot, one event a line. */
#include "base/file.h"
#include "events/record.h"
#include "events/snapshot.h"

void snapshot_origin_read(struct snapshot_origin *origin, const struct machine *machine)
{
    static const char path[] = "/proc/sys/kernel/random/boot_id";

    /* A container has the host's boot id, even if it cannot see the host's /proc. */
    if (file_read_value(origin->boot_id, sizeof origin->boot_id, machine->root, path) < 0 &&
        (!machine->live || file_read_value(origin->boot_id, sizeof origin->boot_id, "", path) < 0))
        origin->boot_id[0] = '\0';
    facts_cpu_id(&origin->cpu, machine, cpuset_next(&machine->online, 0));
}

int snapshot_begin(struct snapshot_writer *writer, const struct machine *machine)
{
    struct snapshot_origin origin;

    snapshot_origin_read(&origin, machine);
    fprintf(writer->stream, "{\n  \"format\": \"" SNAPSHOT_FORMAT "\",\n  \"version\": %d,\n  ",
            SNAPSHOT_VERSION);
    int result = record_text(writer->stream, "boot_id", origin.boot_id);
    fputs(",\n  ", writer->stream);
    result = result ?: record_text(writer->stream, "cpu", origin.cpu.text);
    fputs(",\n  \"events\": [", writer->stream);
    return result;
}

int snapshot_add(struct snapshot_writer *writer, const struct event *event, const char *description)
{
    FILE *stream = writer->stream;

    fputs(writer->count++ ? ",\n    {" : "\n    {", stream);
    int result = record_text(stream, "name", event->name);
    fputs(", ", stream);
    result = result ?: record_text(stream, "description", description);
    fputs(", ", stream);
    result = result ?: record_event(stream, event);
    fputs(", \"targets\": [", stream);
    for (size_t i = 0; i < event->target_count; i++) {
        fputs(i ? ", {" : "{", stream);
        result = result ?: record_target(stream, event, &event->targets[i], true);
        fputc('}', stream);
    }
    fputs("]}", stream);
    return result;
}

void snapshot_end(struct snapshot_writer *writer)
{
    fputs("\n  ]\n}\n", writer->stream);
}
