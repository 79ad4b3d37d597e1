/* Puts names to the processes and devices of pairs. */
#pragma once

#include "counters/hook/shared.h"
#include "frames/frame.h"
#include "machine/machine.h"

/* Starts as zeros. */
struct detail_names {
    struct known_device *devices;
};

void details_clear(struct detail_names *names);

/* Fills in a detail's kind, id and name. The name can be empty. */
void details_name(struct detail_names *names, const struct machine *machine,
                  const struct hook_pair *pair, struct frame_detail *detail);
