/* Variables that release what they hold when they go out of scope. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

static inline void cleanup_free(void *variable)
{
    free(*(void **)variable);
}

static inline void cleanup_close(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

#define AUTO_FREE __attribute__((cleanup(cleanup_free)))
#define AUTO_CLOSE __attribute__((cleanup(cleanup_close)))

/* DEFINE_AUTO(struct plan, plan_free) allows `AUTO(plan_free) struct plan *plan = NULL;`. */
#define DEFINE_AUTO(type, release)                                                                 \
    static inline void release##_auto(__typeof__(type) **variable)                                 \
    {                                                                                              \
        if (*variable)                                                                             \
            release(*variable);                                                                    \
    }
#define AUTO(release) __attribute__((cleanup(release##_auto), unused))

/* Moves a pointer out of a variable. */
#define TAKE(pointer)                                                                              \
    ({                                                                                             \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })
