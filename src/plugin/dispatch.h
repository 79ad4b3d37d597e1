/* Reports, as collectd's value lists. */
#pragma once

#include "monitor/report.h"
#include "plugin/pacer.h"

/* Call from the pacer's job. */
void dispatch_report(const struct report *report, struct pacer *pacer);

/* The health of a plugin that does not count. */
void dispatch_down(void);
