#include "counters/bpf/rows.h"

#include <bpf/bpf.h>
#include <string.h>

static int grow(struct row_table *rows)
{
    AUTO_FREE struct cgroup_row *added = calloc(HOOK_CHUNK_ROWS, sizeof *added);
    struct row_chunk *chunk = &rows->chunks[rows->chunk_count];

    if (rows->chunk_count == rows->hook->max_chunks || !added)
        return -ENOMEM;
    int result = hook_add_chunk(rows->hook, (unsigned)rows->chunk_count, &chunk->overflows);
    if (result < 0)
        return result;

    chunk->rows = TAKE(added);
    for (uint32_t i = HOOK_CHUNK_ROWS; i--;) {
        chunk->rows[i].number = (uint32_t)rows->chunk_count * HOOK_CHUNK_ROWS + i;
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
    rows->epoch = 1;
    rows->chunks = calloc(hook->max_chunks, sizeof *rows->chunks);

    int result = rows->chunks ? grow(rows) : -ENOMEM;
    if (result == 0)
        rows->free = rows_get(rows, ROW_IDLE)->next;
    return result;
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
           bpf_map_update_elem(rows->hook->fds[FD_SPARES], NULL, &rows->free->number, BPF_ANY) ==
               0) {
        rows->free = rows->free->next;
        rows->spare_count++;
    }
}

int rows_link(struct row_table *rows, uint64_t cgroup_id, struct cgroup_row **row)
{
    int links = rows->hook->fds[FD_LINKS], result = find_free(rows);

    if (result < 0)
        return result;
    uint32_t number = rows->free->number;
    result = bpf_map_update_elem(links, &cgroup_id, &number, BPF_NOEXIST);
    if (result == 0) {
        result = ROW_NEWLY_LINKED;
        rows_place(rows, rows->free, &(struct cgroup_place){0});
        rows->free = rows->free->next;
        rows->epoch++;
    } else if (result == -EEXIST) {
        result = bpf_map_lookup_elem(links, &cgroup_id, &number);
    }
    if (result < 0)
        return result;
    *row = rows_get(rows, number);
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
        row->guardian = rows_owned(rows, row->parent);
        row->guardian->wards++;
        rows_unlink(rows, row);
    }
}

void rows_unlink(struct row_table *rows, struct cgroup_row *row)
{
    bpf_map_delete_elem(rows->hook->fds[FD_LINKS], &row->cgroup_id);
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

void rows_place(const struct row_table *rows, const struct cgroup_row *row,
                const struct cgroup_place *place)
{
    const struct hook_settings *settings = &rows->hook->layout.settings;
    struct row_kin *kin = (void *)(rows_overflow(rows, row->number, 0, 0) + settings->width);

    _Static_assert(sizeof kin->sums == sizeof place->sums, "the hook knows all kinds of sum");
    if (!(settings->wanted & SCHEDULER_WAIT_SIDES))
        return;
    kin->parent = place->above ? ((const struct cgroup_row *)place->above)->number : ROW_ROOT;
    kin->depth = place->depth;
    memcpy(kin->sums, place->sums, sizeof kin->sums);
}

void rows_give_back(struct row_table *rows, struct cgroup_row *row)
{
    free(row->rates);
    *row = (struct cgroup_row){.number = row->number, .next = rows->free};
    rows->free = row;
}
