/* The incidents that a person means by a name. Unlike a watch, the log has no tree of cgroups, so
 * all that held a victim is worked out from the victim's own line. */
#pragma once

#include "incidents/log.h"

/* Drops the incidents that none of the names means, if there are names. These lose their closing
 * slashes. Returns 0 or -ENOMEM. */
int past_keep_named(struct incident_log *log, char **names, size_t count, const char *root);
