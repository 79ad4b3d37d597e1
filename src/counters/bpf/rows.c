#include "counters/bpf/rows.h"

static void set_handle(const struct row_table *rows, struct cgroup_row *row, uint64_t handle)
{
    const struct hook_settings *settings = &rows->hook->layout.settings;

    row->handle = handle;
    if (settings->pairs)
        OVERFLOW_TAIL(rows_overflow(rows, ROW_OF(handle), 0, 0), *settings)->handle = handle;
}

static int grow(struct row_table *rows)
{
    AUTO_FREE struct cgroup_row *added = calloc(HOOK_CHUNK_ROWS, sizeof *added);
    struct row_chunk *chunk = &rows->chunks[rows->chunk_count];

    if (rows->chunk_count == rows->hook->layout.chunks || !added)
        return -ENOMEM;
    int result = hook_add_chunk(rows->hook, (unsigned)rows->chunk_count, &chunk->overflows);
    if (result < 0)
        return result;

    chunk->rows = TAKE(added);
    for (uint32_t i = HOOK_CHUNK_ROWS; i--;) {
        chunk->rows[i].handle = rows->chunk_count * HOOK_CHUNK_ROWS + i;
        rows_give_back(rows, &chunk->rows[i]);
    }
    rows->chunk_count++;
    return 0;
}

/* Afterwards `rows->free` is a row. */
static int find_free(struct row_table *rows)
{
    return rows->free ? 0 : grow(rows);
}

int rows_init(struct row_table *rows, const struct hook *hook)
{
    rows->hook = hook;
    rows->serial = rows->epoch = 1;
    rows->chunks = calloc(hook->layout.chunks, sizeof *rows->chunks);

    int result = rows->chunks ? grow(rows) : -ENOMEM;
    if (result < 0)
        return result;
    rows->free = rows_get(rows, ROW_IDLE)->next;
    set_handle(rows, rows_get(rows, ROW_ROOT), HANDLE_ROOT);
    return 0;
}

void rows_clear(struct row_table *rows)
{
    for (size_t i = 0; i < rows->chunk_count; i++) {
        for (size_t row = 0; row < HOOK_CHUNK_ROWS; row++)
            free(rows->chunks[i].rows[row].rates);
        mapping_clear(&rows->chunks[i].overflows);
        free(rows->chunks[i].rows);
    }
    free(rows->chunks);
    *rows = (struct row_table){0};
}

void rows_offer_spares(struct row_table *rows)
{
    while (rows->spare_count < HOOK_SPARE_ROWS && find_free(rows) == 0 &&
           hook_update(rows->hook, MAP_SPARES, NULL, &rows->free->handle, false) == 0) {
        rows->free = rows->free->next;
        rows->spare_count++;
    }
}

int rows_link(struct row_table *rows, uint64_t cgroup_id, struct cgroup_row **row)
{
    int result = find_free(rows);

    if (result < 0)
        return result;
    uint64_t handle = rows->free->handle;
    result = hook_update(rows->hook, MAP_LINKS, &cgroup_id, &handle, true);
    if (result == 0) {
        result = ROW_NEWLY_LINKED;
        rows->free = rows->free->next;
        rows->epoch++;
    } else if (result == -EEXIST) {
        result = hook_lookup(rows->hook, MAP_LINKS, &cgroup_id, &handle);
    }
    if (result < 0)
        return result;
    *row = rows_get(rows, ROW_OF(handle));
    (*row)->cgroup_id = cgroup_id;
    return result;
}

void rows_note_birth(struct row_table *rows, const struct hook_notice *notice, uint64_t time)
{
    struct cgroup_row *row = rows_get(rows, notice->row);

    row->cgroup_id = notice->id;
    row->parent = notice->parent_row;
    row->tracked.since = time;
    *(rows->born ? &rows->last_born->next_born : &rows->born) = row;
    rows->last_born = row;
    rows->spare_count--;
}

void rows_settle_births(struct row_table *rows)
{
    for (struct cgroup_row *row = TAKE(rows->born); row; row = TAKE(row->next_born)) {
        if (row->tracked.owner)
            continue;
        row->adds_to = rows_owned(rows, row->parent);
        row->adds_to->adders++;
        rows_unlink(rows, row);
    }
}

void rows_unlink(struct row_table *rows, struct cgroup_row *row)
{
    hook_delete(rows->hook, MAP_LINKS, &row->cgroup_id);
    rows->epoch++;
    row->next = NULL;
    *(rows->leaving ? &rows->last_leaving->next : &rows->leaving) = row;
    rows->last_leaving = row;
    rows->leaving_count++;
}

struct cgroup_row *rows_take_leaving(struct row_table *rows)
{
    rows->leaving_count = 0;
    return TAKE(rows->leaving);
}

void rows_put_leaving(struct row_table *rows, struct cgroup_row *list)
{
    struct cgroup_row *last = list;

    if (!list)
        return;
    while (last->next)
        last = last->next;
    if (!rows->leaving)
        rows->last_leaving = last;
    last->next = rows->leaving;
    rows->leaving = list;
}

void rows_give_back(struct row_table *rows, struct cgroup_row *row)
{
    uint32_t number = ROW_OF(row->handle);

    free(row->rates);
    *row = (struct cgroup_row){.next = rows->free};
    set_handle(rows, row, HANDLE(++rows->serial, number));
    rows->free = row;
}
