/* Reports, as collectd's value lists. */
#pragma once

#include "frames/report.h"
#include "plugin/pacer.h"

/* Call from the pacer's job. With `labels`, each value has them as its meta data. */
void dispatch_report(const struct report *report, bool labels, struct pacer *pacer);

/* Whether the daemon's types.db defines a kind's type as the plugin needs it. */
bool dispatch_has_type(enum sample_kind kind);

/* The health of a plugin that does not count. */
void dispatch_down(bool labels);
