/* A thread that runs a job once an interval and spreads its work over time. In a read callback,
 * the same pauses would tie up one of the daemon's few read threads, and hold up its shutdown. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pacer {
    void (*job)(bool last);
    /* Runs between jobs and in their pauses, and gives the time by which it has to run again. */
    uint64_t (*tick)(void);
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool started, due, stopping;
    uint64_t deadline; /* monotonic nanoseconds */
    uint64_t budget;
};

#define PACER_INIT(job, tick)                                                                      \
    {                                                                                              \
        job, tick, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER          \
    }

/* Starts the thread unless it runs. Returns 0 or a negative errno. */
int pacer_start(struct pacer *pacer);

/* Has the job run, with `budget` nanoseconds for its pauses. One under way stops pausing. */
void pacer_request(struct pacer *pacer, uint64_t budget);

/* For the job: waits for one share of the time that it has left. */
void pacer_pause(struct pacer *pacer, size_t shares);

/* Hurries a job that is under way, has the last one run, and ends the thread if there is one.
 * False if that takes more than `patience` nanoseconds: the thread is then left to itself. */
bool pacer_stop(struct pacer *pacer, uint64_t patience);
