#include "cgroups/roster.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <uthash.h>

#include "base/file.h"
#include "base/text.h"
#include "cgroups/shape.h"

#define MAX_FILE_SIZE (4 << 20)
#define MAX_FOLDER_ENTRIES 65536
/* The fewest digits by which the kubelet itself tells a container from a log's name. */
#define MIN_CUT_ID_LENGTH 6

struct record {
    UT_hash_handle hh;
    const char *value;
    char key[]; /* "SOURCE\nKEY", or "SOURCE" to say that it has been read; then the value */
};

typedef void loader(struct roster *roster, const char *source);

DEFINE_AUTO(DIR, closedir)

void roster_clear(struct roster *roster)
{
    struct record *record = roster->records;

    node_clear(&roster->document);
    HASH_CLEAR(hh, roster->records);
    for (struct record *next; record; record = next) {
        next = record->hh.next;
        free(record);
    }
}

static void *fail(struct roster *roster, int code)
{
    roster->starved |= code == ENOMEM || code == EMFILE || code == ENFILE;
    return NULL;
}

PRINTF_LIKE(2, 0)
static char *read_file(struct roster *roster, const char *format, va_list arguments)
{
    char relative[PATH_MAX], path[PATH_MAX], *text;
    struct stat status;

    if (vsnprintf(relative, sizeof relative, format, arguments) >= PATH_MAX ||
        file_path(path, roster->root, "%s", relative) < 0)
        return NULL;
    /* A link could lead to a device, which merely opening can set off. */
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail(roster, errno);
    /* Files in /proc have no size, and reading some takes their contents from others. */
    if (!S_ISREG(status.st_mode) || !status.st_size || status.st_size > MAX_FILE_SIZE)
        return NULL;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int result = file_read_regular(path, MAX_FILE_SIZE, &text, NULL);
    return result < 0 ? fail(roster, -result) : text;
}

PRINTF_LIKE(2, 3)
static char *read_text(struct roster *roster, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = read_file(roster, format, arguments);
    va_end(arguments);
    return text;
}

/* Docker keeps what health checks print, zero bytes included, and node_parse() refuses those. */
static void replace_zeros(char *text)
{
    for (char *at = text; (at = strchr(at, '\\')) && at[1]; at += 2)
        if (text_after(at, "\\u0000"))
            memset(at + strlen("\\u"), 'f', strlen("0000"));
}

const struct node *roster_parse(struct roster *roster, const char *format, ...)
{
    struct error error;
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *text = read_file(roster, format, arguments);
    va_end(arguments);
    if (!text)
        return NULL;
    replace_zeros(text);
    node_clear(&roster->document);
    roster->document = (struct node){0};
    if (node_parse(&roster->document, text, strlen(text), "", &error) < 0)
        return fail(roster, error.code);
    return &roster->document;
}

const struct node *roster_member(const struct node *object, const char *key)
{
    return object ? node_member(object, key) : NULL;
}

static const char *string_of(const struct node *value)
{
    return value && value->kind == NODE_STRING ? value->text : NULL;
}

const char *roster_string(const struct node *object, const char *key)
{
    return string_of(roster_member(object, key));
}

static bool make_key(char full[static PATH_MAX], const char *source, const char *key)
{
    return snprintf(full, PATH_MAX, key ? "%s\n%s" : "%s", source, key) < PATH_MAX;
}

static const char *find(const struct roster *roster, const char *source, const char *key)
{
    struct record *record = NULL;
    char full[PATH_MAX];

    if (make_key(full, source, key))
        HASH_FIND_STR(roster->records, full, record);
    return record ? record->value : NULL;
}

static void add(struct roster *roster, const char *source, const char *key, const char *value)
{
    char full[PATH_MAX];

    if (!make_key(full, source, key) || find(roster, source, key))
        return;

    struct record *record = calloc(1, sizeof *record + strlen(full) + strlen(value) + 2);
    if (record) {
        char *copy = stpcpy(record->key, full) + 1;

        stpcpy(copy, value);
        record->value = copy;
        HASH_ADD_STR(roster->records, key, record);
    }
    if (!record || !record->hh.tbl) {
        free(record);
        fail(roster, ENOMEM);
    }
}

static const char *look_up(struct roster *roster, loader *load, const char *source, const char *key)
{
    if (!find(roster, source, NULL)) {
        add(roster, source, NULL, "");
        load(roster, source);
    }
    return find(roster, source, key);
}

/* Hands `take` each name in a folder, which it may change. */
static void list(struct roster *roster, const char *source,
                 void (*take)(struct roster *roster, const char *source, char *name))
{
    char path[PATH_MAX];

    if (file_path(path, roster->root, "%s", source) < 0)
        return;
    AUTO(closedir) DIR *folder = opendir(path);
    if (!folder) {
        fail(roster, errno);
        return;
    }
    add(roster, source, "", "");
    struct dirent *entry;
    for (int i = 0; i < MAX_FOLDER_ENTRIES && (entry = readdir(folder)); i++)
        take(roster, source, entry->d_name);
}

static void load_podman(struct roster *roster, const char *source)
{
    const struct node *containers = roster_parse(roster, "%s", source);

    for (size_t i = 0; containers && i < containers->count; i++) {
        const struct node *names = roster_member(&containers->items[i], "names");
        const char *id = roster_string(&containers->items[i], "id");

        if (id && names && string_of(names->items))
            add(roster, source, id, string_of(names->items));
    }
}

const char *roster_podman(struct roster *roster, const char *source, const char *key)
{
    return look_up(roster, load_podman, source, key);
}

/* "NAMESPACE_POD_UID" */
static void take_pod_log(struct roster *roster, const char *source, char *name)
{
    char *uid = strrchr(name, '_');

    if (uid) {
        *uid++ = '\0';
        add(roster, source, uid, name);
    }
}

static void load_pod_logs(struct roster *roster, const char *source)
{
    list(roster, source, take_pod_log);
}

const char *roster_pod_log(struct roster *roster, const char *source, const char *key)
{
    return look_up(roster, load_pod_logs, source, key);
}

/* "POD_NAMESPACE_CONTAINER-ID.log", with as much of the id as fits in a file's name. */
static void take_container_log(struct roster *roster, const char *source, char *name)
{
    char *id = strrchr(name, '-');

    if (!id || !text_ends_with(id, ".log"))
        return;
    size_t length = strlen(id) - strlen("-.log");
    if (length != CONTAINER_ID_LENGTH && strlen(name) != NAME_MAX)
        return;
    *id++ = '\0';
    id[length] = '\0';
    add(roster, source, id, name);
}

static void load_container_logs(struct roster *roster, const char *source)
{
    list(roster, source, take_container_log);
}

const char *roster_container_log(struct roster *roster, const char *source, const char *key)
{
    const char *name = look_up(roster, load_container_logs, source, key);
    char start[CONTAINER_ID_LENGTH];

    snprintf(start, sizeof start, "%s", key);
    for (size_t length = strlen(start); !name && length >= MIN_CUT_ID_LENGTH; length--) {
        start[length] = '\0';
        name = find(roster, source, start);
    }
    return name;
}

/* "NAME.xml", in which libvirt writes `<domain type='kvm' id='3'>`. */
static void take_domain(struct roster *roster, const char *source, char *name)
{
    if (!text_ends_with(name, ".xml"))
        return;

    AUTO_FREE char *text = read_text(roster, "%s/%s", source, name);
    char *tag = text ? strstr(text, "<domain ") : NULL;
    if (!tag)
        return;
    *strchrnul(tag, '>') = '\0';
    char *number = strstr(tag, " id='");
    if (!number)
        return;
    number += strlen(" id='");
    *strchrnul(number, '\'') = '\0';
    *strrchr(name, '.') = '\0';
    add(roster, source, number, name);
}

static void load_domains(struct roster *roster, const char *source)
{
    list(roster, source, take_domain);
}

const char *roster_domain(struct roster *roster, const char *source, const char *key)
{
    return look_up(roster, load_domains, source, key);
}

/* Not getpwuid(), which may ask a server, and knows nothing of the root. */
static void load_homes(struct roster *roster, const char *source)
{
    enum {
        UID = 2,
        HOME = 5
    };
    AUTO_FREE char *text = read_text(roster, "%s", source);

    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const char *fields[HOME + 1];

        for (size_t i = 0; i < ARRAY_COUNT(fields); i++)
            fields[i] = strsep(&line, ":");
        if (fields[HOME] && *fields[HOME] == '/')
            add(roster, source, fields[UID], fields[HOME]);
    }
}

const char *roster_home(struct roster *roster, const char *source, const char *key)
{
    return look_up(roster, load_homes, source, key);
}
