/* Appends to the incident log from a thread of its own, so that no disk holds up the caller.
 * Several processes may write one file, and anyone may cut, move or delete it. */
#pragma once

#include "base/log.h"
#include "incidents/log.h"

struct log_writer;

/* `id` is that of its "watched" lines. NULL, with errno, if it cannot start. */
struct log_writer *log_writer_new(const char *path, uint64_t id, const struct log *log);

/* Queues whole lines. What cannot be written is dropped, and costs one warning. */
void log_writer_put(struct log_writer *writer, const char *lines, size_t size);

/* Waits a second at most for what is queued; after that, the thread is left to itself. */
void log_writer_free(struct log_writer *writer);

/* Whether the writer with that id still runs, and has that file. */
bool log_writer_runs(const char *path, uint64_t id);
