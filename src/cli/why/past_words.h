/* Incidents from the log, for people. */
#pragma once

#include "incidents/log.h"

/* "from 2027-01-02 03:10:00 to 03:12:30 CET", in the local zone. */
void past_write_span(FILE *stream, struct logged_span span);

/* In the words of a live verdict. Returns 0 or -ENOMEM. */
int past_write_incident(FILE *stream, const struct logged_incident *incident);
