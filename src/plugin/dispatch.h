/* Reports, as collectd's value lists. */
#pragma once

#include "frames/report.h"
#include "plugin/pacer.h"

/* Call from the pacer's job. With `labels`, each value has them as its meta data. */
void dispatch_report(const struct report *report, bool labels, struct pacer *pacer);

/* Waits until the daemon has taken a dispatched report off its queue, or until the monotonic
 * `deadline`. False if it has not. */
bool dispatch_await(const struct report *report, uint64_t deadline);

/* The health of a plugin that does not count. */
void dispatch_down(bool labels);
