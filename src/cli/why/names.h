/* The cgroups that a person means by a title, a series, a path, a folder, an id or a PID. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "frames/frame.h"

/* Starts as zeros. */
struct why_name {
    const char *text;
    char *path; /* of the folder or the process that the text is, if any; for free() */
};

/* Adds patterns that select whatever `text` may mean. It loses its closing slashes, and outlives
 * the name. Returns 0 or -ENOMEM. */
int why_name_init(struct why_name *name, char *text, const char *root, struct strings *patterns);

/* Whether it may be the start of a container's id. */
bool why_name_is_id(const char *text);

/* Marks the nodes that it means, by their index. -ENOENT has a message. */
int why_name_find(const struct why_name *name, const struct frame *frame, bool *marks,
                  struct error *error);
