/* Makes one allocation or system call of this process fail. */
#pragma once

#include <stdbool.h>

enum fault_kind {
    FAULT_ALLOCATION,
    FAULT_SYSTEM_CALL,
};

/* Once, before any other thread is started. False if the kernel cannot hand system calls over. */
bool inject_setup(enum fault_kind kind);

/* The `number`th call from now on fails, counted from 1; with 0 none does. */
void inject_plan(unsigned number);

/* Calls are counted, and can fail, only while this is on. */
void inject_enable(bool on);

/* What failed, or NULL if the planned call was never made. */
const char *inject_victim(void);

/* The blocks that are allocated; constant where a sanitizer keeps that account. */
long inject_live_blocks(void);

/* Calls `run`, which calls inject_setup(), in a thread, and gives 0 once it has ended. The main
 * thread must stay outside the seccomp filter: at exit LeakSanitizer stops all other threads, and
 * with them the one that would answer its system calls. */
int inject_run(void *(*run)(void *), void *argument);
