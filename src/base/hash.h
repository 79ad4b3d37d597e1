/* uthash, and the one thing that it leaves to its users. */
#pragma once

#include <uthash.h>

/* Empties a table whose handle is `hh`, and calls `release` on each item. */
#define HASH_RELEASE(table, release)                                                               \
    do {                                                                                           \
        __typeof__(table) item_ = (table);                                                         \
                                                                                                   \
        HASH_CLEAR(hh, table);                                                                     \
        for (__typeof__(table) next_; item_; item_ = next_) {                                      \
            next_ = item_->hh.next;                                                                \
            release(item_);                                                                        \
        }                                                                                          \
    } while (0)
