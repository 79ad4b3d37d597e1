/* The files in which runtimes keep names. Anyone who can start a container has a say in them, so
 * they are read with limits. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/json.h"

/* U+FFFF, which stands for a zero byte in the strings of a JSON file. */
#define RUNTIME_ZERO "\xef\xbf\xbf"

/* A file or folder that has been read, whose key is its path, or one of the entries that it gave.
 */
struct runtime_record {
    UT_hash_handle hh;
    struct runtime_record *entries;
    char *value;
    char key[];
};

/* Serves one round of searches, in which a file or folder that names many containers is read
 * once. Start with all zeros but the root; without one, every file is missing. */
struct runtime_files {
    const char *root;
    struct runtime_record *sources;
    struct json_node document;
    bool starved; /* memory or descriptors ran out, so a name that was not found may yet exist */
};

void runtime_files_clear(struct runtime_files *files);
#define AUTO_RUNTIME_FILES __attribute__((cleanup(runtime_files_clear)))

/* Paths in these calls are from the root, and so are the links on the way. Each gives NULL for
 * whatever is missing or broken. */

/* A new descriptor, or -1. */
int runtime_open(struct runtime_files *files, const char *path, int flags);

/* A new string. */
char *runtime_read(struct runtime_files *files, const char *format, ...) PRINTF_LIKE(2, 3);

/* Parse a text, or the file FOLDER/ID/NAME. The result is valid until the next is parsed. */
const struct json_node *runtime_parse(struct runtime_files *files, char *text);
const struct json_node *runtime_config(struct runtime_files *files, const char *folder,
                                       const char *id, const char *name);

/* Calls runtime_add() for the entries that it finds in `text`, which it may change. */
typedef void runtime_reader(struct runtime_files *files, struct runtime_record *source, char *text);
void runtime_add(struct runtime_files *files, struct runtime_record *source, const char *key,
                 const char *value);

/* At a path's first use, these hand `take` the file's text or NULL, or each name in the folder. */
const struct runtime_record *runtime_file(struct runtime_files *files, const char *path,
                                          runtime_reader *take);
const struct runtime_record *runtime_folder(struct runtime_files *files, const char *path,
                                            runtime_reader *take);

/* For a folder that has few entries. The key of each is its name, and the value its path. */
const struct runtime_record *runtime_subfolders(struct runtime_files *files, const char *path);
#define FOR_EACH_SUBFOLDER(entry, files, path)                                                     \
    for (const struct runtime_record *entry = runtime_subfolders(files, path); entry;              \
         (entry) = (entry)->hh.next)

/* These take NULL too. The last gives NULL unless the member is a string. */
const char *runtime_value(const struct runtime_record *source, const char *key);
const struct json_node *runtime_member(const struct json_node *object, const char *key);
const char *runtime_string(const struct json_node *object, const char *key);
