/* The wording of the answers of `why`. Each function depends on its arguments alone. */
#pragma once

#include <stdio.h>

#include "cli/why/findings.h"

/* The lines on one cgroup, which is called `title`. */
void why_write_answer(FILE *stream, const char *title, const struct why_subject *subject,
                      const struct verdict *verdict);

/* The first few causes that are done to cgroups outside `node`, if there are any. */
void why_write_elsewhere(FILE *stream, const struct frame *frame, const struct verdicts *host,
                         const struct frame_node *node);

/* Whether a verdict is one for why_write_elsewhere(). */
bool why_is_elsewhere(const struct verdict *verdict, const struct frame_node *node);

/* One line for the cgroups of each parent that are set to yield. It sorts them. */
void why_write_yielders(FILE *stream, const struct verdict **verdicts, size_t count);

/* The line for a host on which nothing stands out. */
void why_write_calm(FILE *stream, const struct frame *frame);

/* One sentence, with no newline. */
void why_write_gap(FILE *stream, const struct frame_gap_words *gap);
