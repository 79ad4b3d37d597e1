/* Threads that leave all signals to the daemon. */
#pragma once

#include <pthread.h>

/* Returns 0 or a negative errno. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *context, const char *name);
