#include "cgroups/catalog.h"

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

struct record {
    UT_hash_handle hh;
    const char *value;
    char key[]; /* "SOURCE\nKEY", or "SOURCE" to say that it has been read; then the value */
};

typedef void loader(struct catalog *catalog, const char *source);

DEFINE_AUTO(DIR, closedir)

void catalog_clear(struct catalog *catalog)
{
    struct record *record = catalog->records;

    node_clear(&catalog->document);
    HASH_CLEAR(hh, catalog->records);
    for (struct record *next; record; record = next) {
        next = record->hh.next;
        free(record);
    }
}

static void *fail(struct catalog *catalog, int code)
{
    catalog->starved |= code == ENOMEM || code == EMFILE || code == ENFILE;
    return NULL;
}

PRINTF_LIKE(2, 0)
static char *read_file(struct catalog *catalog, const char *format, va_list arguments)
{
    char relative[PATH_MAX], path[PATH_MAX], *text;
    struct stat status;

    if (vsnprintf(relative, sizeof relative, format, arguments) >= PATH_MAX ||
        file_path(path, catalog->root, "%s", relative) < 0)
        return NULL;
    /* A link could lead to a device, which merely opening can set off. */
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail(catalog, errno);
    /* Files in /proc have no size, and reading some takes their contents from others. */
    if (!S_ISREG(status.st_mode) || !status.st_size || status.st_size > MAX_FILE_SIZE)
        return NULL;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int result = file_read_regular(path, MAX_FILE_SIZE, &text, NULL);
    return result < 0 ? fail(catalog, -result) : text;
}

char *catalog_read(struct catalog *catalog, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = read_file(catalog, format, arguments);
    va_end(arguments);
    return text;
}

const struct node *catalog_parse(struct catalog *catalog, const char *format, ...)
{
    struct error error;
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *text = read_file(catalog, format, arguments);
    va_end(arguments);
    if (!text)
        return NULL;
    node_clear(&catalog->document);
    catalog->document = (struct node){0};
    if (node_parse(&catalog->document, text, strlen(text), "", &error) < 0)
        return fail(catalog, error.code);
    return &catalog->document;
}

const struct node *catalog_member(const struct node *object, const char *key)
{
    return object ? node_member(object, key) : NULL;
}

static const char *string_of(const struct node *value)
{
    return value && value->kind == NODE_STRING ? value->text : NULL;
}

const char *catalog_string(const struct node *object, const char *key)
{
    return string_of(catalog_member(object, key));
}

static bool make_key(char full[static PATH_MAX], const char *source, const char *key)
{
    return snprintf(full, PATH_MAX, key ? "%s\n%s" : "%s", source, key) < PATH_MAX;
}

static const char *find(const struct catalog *catalog, const char *source, const char *key)
{
    struct record *record = NULL;
    char full[PATH_MAX];

    if (make_key(full, source, key))
        HASH_FIND_STR(catalog->records, full, record);
    return record ? record->value : NULL;
}

static void add(struct catalog *catalog, const char *source, const char *key, const char *value)
{
    char full[PATH_MAX];

    if (!make_key(full, source, key) || find(catalog, source, key))
        return;

    struct record *record = calloc(1, sizeof *record + strlen(full) + strlen(value) + 2);
    if (record) {
        char *copy = stpcpy(record->key, full) + 1;

        stpcpy(copy, value);
        record->value = copy;
        HASH_ADD_STR(catalog->records, key, record);
    }
    if (!record || !record->hh.tbl) {
        free(record);
        fail(catalog, ENOMEM);
    }
}

static const char *look_up(struct catalog *catalog, loader *load, const char *source,
                           const char *key)
{
    if (!find(catalog, source, NULL)) {
        add(catalog, source, NULL, "");
        load(catalog, source);
    }
    return find(catalog, source, key);
}

/* Hands `take` each name in a folder, which it may change. */
static void list(struct catalog *catalog, const char *source,
                 void (*take)(struct catalog *catalog, const char *source, char *name))
{
    char path[PATH_MAX];

    if (file_path(path, catalog->root, "%s", source) < 0)
        return;
    AUTO(closedir) DIR *folder = opendir(path);
    if (!folder) {
        fail(catalog, errno);
        return;
    }
    add(catalog, source, "", "");
    struct dirent *entry;
    for (int i = 0; i < MAX_FOLDER_ENTRIES && (entry = readdir(folder)); i++)
        take(catalog, source, entry->d_name);
}

static void load_podman(struct catalog *catalog, const char *source)
{
    const struct node *containers = catalog_parse(catalog, "%s", source);

    for (size_t i = 0; containers && i < containers->count; i++) {
        const struct node *names = catalog_member(&containers->items[i], "names");
        const char *id = catalog_string(&containers->items[i], "id");

        if (id && names && string_of(names->items))
            add(catalog, source, id, string_of(names->items));
    }
}

const char *catalog_podman(struct catalog *catalog, const char *source, const char *key)
{
    return look_up(catalog, load_podman, source, key);
}

/* "NAMESPACE_POD_UID" */
static void take_pod_log(struct catalog *catalog, const char *source, char *name)
{
    char *uid = strrchr(name, '_');

    if (uid) {
        *uid++ = '\0';
        add(catalog, source, uid, name);
    }
}

static void load_pod_logs(struct catalog *catalog, const char *source)
{
    list(catalog, source, take_pod_log);
}

const char *catalog_pod_log(struct catalog *catalog, const char *source, const char *key)
{
    return look_up(catalog, load_pod_logs, source, key);
}

/* "POD_NAMESPACE_CONTAINER-ID.log" */
static void take_container_log(struct catalog *catalog, const char *source, char *name)
{
    char *id = strrchr(name, '-');

    if (!id || !text_ends_with(id, ".log") || strlen(id) != CONTAINER_ID_LENGTH + strlen("-.log"))
        return;
    *id++ = '\0';
    id[CONTAINER_ID_LENGTH] = '\0';
    add(catalog, source, id, name);
}

static void load_container_logs(struct catalog *catalog, const char *source)
{
    list(catalog, source, take_container_log);
}

const char *catalog_container_log(struct catalog *catalog, const char *source, const char *key)
{
    return look_up(catalog, load_container_logs, source, key);
}

/* "NAME.xml", in which libvirt writes `<domain type='kvm' id='3'>`. */
static void take_domain(struct catalog *catalog, const char *source, char *name)
{
    if (!text_ends_with(name, ".xml"))
        return;

    AUTO_FREE char *text = catalog_read(catalog, "%s/%s", source, name);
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
    add(catalog, source, number, name);
}

static void load_domains(struct catalog *catalog, const char *source)
{
    list(catalog, source, take_domain);
}

const char *catalog_domain(struct catalog *catalog, const char *source, const char *key)
{
    return look_up(catalog, load_domains, source, key);
}

/* Not getpwuid(), which may ask a server, and knows nothing of the root. */
static void load_homes(struct catalog *catalog, const char *source)
{
    enum {
        UID = 2,
        HOME = 5
    };
    AUTO_FREE char *text = catalog_read(catalog, "%s", source);

    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const char *fields[HOME + 1];

        for (size_t i = 0; i < ARRAY_COUNT(fields); i++)
            fields[i] = strsep(&line, ":");
        if (fields[HOME] && *fields[HOME] == '/')
            add(catalog, source, fields[UID], fields[HOME]);
    }
}

const char *catalog_home(struct catalog *catalog, const char *source, const char *key)
{
    return look_up(catalog, load_homes, source, key);
}
