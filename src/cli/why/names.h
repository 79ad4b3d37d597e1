/* The cgroups that a person means by a title, a series, a path, a folder, an id or a PID. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "frames/frame.h"

struct why_name {
    const char *text;
    bool is_number;
    char *path; /* of the folder or the process that the text is, if any; for free() */
};

/* `text` loses its closing slashes, and outlives the name. */
struct why_name why_name_read(char *text, const char *root);

/* Adds patterns that select whatever it may mean. Returns 0 or -ENOMEM. */
int why_name_select(const struct why_name *name, struct strings *patterns);

/* Whether it may be the start of a container's id. */
bool why_name_is_id(const char *text);

/* Marks the nodes that it means, by their index. -ENOENT has a message. */
int why_name_find(const struct why_name *name, const struct frame *frame, bool *marks,
                  struct error *error);
