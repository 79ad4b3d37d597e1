/* Values that are changed for one writer alone. Some writers take labels only as part of the
 * identifier, and collectd's own chains cannot rename a value for one writer and not the rest.
 *
 * The plugin's values pass through the chain "perf_copies" before PostCache. There the target
 * "perf_copy" runs its Chain on a copy, and gives that to its Plugin unless the chain stops it. The
 * target "perf_write", which is the default where there is no PostCache chain, gives the original
 * to all other writers. Other plugins' values go to all writers, but for one with "Only true". */
#pragma once

/* For module_register(), the init callback and the shutdown callback. */
void copies_register(void);
void copies_init(void);
void copies_clear(void);
