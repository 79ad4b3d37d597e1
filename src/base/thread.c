#include "base/thread.h"

#include <signal.h>

int thread_start(pthread_t *thread, void *(*run)(void *), void *context, const char *name)
{
    pthread_attr_t attributes;
    sigset_t all;

    sigfillset(&all);
    pthread_attr_init(&attributes);
    int code = pthread_attr_setsigmask_np(&attributes, &all)
                   ?: pthread_create(thread, &attributes, run, context);
    pthread_attr_destroy(&attributes);
    if (code == 0)
        pthread_setname_np(*thread, name);
    return -code;
}
