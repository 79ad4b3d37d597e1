#include "counters/bpf/details.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "machine/device.h"

/* A device's number can pass to another. */
#define NAME_LIFE (60 * SECOND)

struct known_device {
    uint32_t number;
    uint64_t named_at;
    char name[DETAIL_NAME_SIZE];
    UT_hash_handle hh;
};

void details_clear(struct detail_names *names)
{
    HASH_RELEASE(names->devices, free);
}

static const char *name_of_device(struct detail_names *names, const struct machine *machine,
                                  uint32_t number)
{
    uint64_t now = machine_now(machine);
    struct known_device *device;

    HASH_FIND(hh, names->devices, &number, sizeof number, device);
    if (!device && (device = calloc(1, sizeof *device))) {
        device->number = number;
        HASH_ADD(hh, names->devices, number, sizeof number, device);
        if (!device->hh.tbl)
            free(TAKE(device));
    }
    if (device && (!device->named_at || now - device->named_at > NAME_LIFE)) {
        char text[24];

        snprintf(text, sizeof text, "%u:%u", number >> 20, number & 0xfffff);
        device_name(device->name, sizeof device->name, machine->root, text);
        device->named_at = now;
    }
    return device ? device->name : "";
}

void details_name(struct detail_names *names, const struct machine *machine,
                  const struct hook_pair *pair, struct frame_detail *detail)
{
    bool is_process = pair->detail == PAIR_PROCESS;

    detail->kind = is_process ? DETAIL_PROCESS : DETAIL_DEVICE;
    detail->id = pair->where;
    snprintf(detail->name, sizeof detail->name, "%.*s",
             is_process ? (int)sizeof pair->process : DETAIL_NAME_SIZE - 1,
             is_process ? pair->process : name_of_device(names, machine, pair->where));
    text_make_plain(detail->name);
}
