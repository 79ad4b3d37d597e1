/* Which rows `top` shows, and in what order. */
#pragma once

#include "cli/output/top_screen.h"
#include "cli/why/watch.h"

/* Sorts and filters the grid that was filled from the watch's report, and places the cursor.
 * Returns 0 or -ENOMEM. */
int view_arrange(struct top_view *view, const struct why_watch *watch);
