#include "cli/output/table_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#define CELL_WIDTH 7
#define NARROWEST_TITLE 24
#define LOST_WIDTH 5
#define CAUSE_WIDTH 14
#define CULPRIT_WIDTH 18 /* the least, so that columns stay in place as culprits change */
#define WIDEST_TEXT (TABLE_TEXT_SIZE / 8)

/* Steps over a character, and gives the columns that it takes. */
static int step(const char **text)
{
    mbstate_t state = {0};
    wchar_t character;
    size_t length = mbrtowc(&character, *text, strnlen(*text, MB_LEN_MAX), &state);

    if (length > MB_LEN_MAX) {
        /* Not the locale's encoding; titles are UTF-8, and so is almost any terminal. */
        return (*(*text)++ & 0xc0) != 0x80;
    }
    *text += length;
    return wcwidth(character) < 0 ? 1 : wcwidth(character);
}

int table_text_width(const char *text)
{
    int width = 0;

    while (*text)
        width += step(&text);
    return width;
}

/* The length of a title's upper line: up to the punctuation that is nearest its middle. */
static int break_of(const struct table_text *layout, const char *title)
{
    int length = (int)strlen(title), best = 0;

    for (int i = 1; layout->broken && length > CELL_WIDTH + 2 && i < length; i++)
        if (strchr("-_.:/,", title[i - 1]) && abs(length - 2 * i) < abs(length - 2 * best))
            best = i;
    return best;
}

static bool is_text(const struct grid_column *column)
{
    return column->format == FORMAT_CAUSE || column->format == FORMAT_CULPRIT;
}

int table_text_column_width(const struct table_text *layout, size_t column)
{
    const struct grid_column *heading = &layout->grid->columns[column];
    int upper = break_of(layout, heading->title);
    int title = MAX(upper, (int)strlen(heading->title) - upper);
    int unit = (int)strlen(heading->unit);

    if (heading->format == FORMAT_LOST)
        return LOST_WIDTH;
    if (heading->format == FORMAT_CAUSE)
        return CAUSE_WIDTH;
    if (heading->format == FORMAT_CULPRIT)
        return layout->culprit_width;
    return MIN(MAX(MAX(title, unit), CELL_WIDTH), WIDEST_TEXT);
}

static int room_for_titles(const struct table_text *layout)
{
    int room = layout->width;

    for (size_t i = 0; i < layout->grid->column_count; i++)
        room -= TABLE_GAP + table_text_column_width(layout, i);
    return room;
}

struct table_text table_text_make(const struct grid *grid, int width)
{
    struct table_text layout = {grid, width, (int)strlen(grid->subject), false, CULPRIT_WIDTH};

    for (const struct grid_row *row = grid->rows; row && row < grid->rows + grid->row_count;
         row++) {
        int title = row->indent + table_text_width(row->title) +
                    (*row->part ? 1 + table_text_width(row->part) : 0);

        layout.title_width = MAX(layout.title_width, MIN(title, WIDEST_TEXT));
        int culprit = MIN(table_text_width(row->culprit ?: ""), WIDEST_TEXT);
        layout.culprit_width = MAX(layout.culprit_width, MIN(culprit, width / 4));
    }
    layout.broken = room_for_titles(&layout) < layout.title_width;
    int room = room_for_titles(&layout);
    if (room < NARROWEST_TITLE)
        room = MAX(MIN(NARROWEST_TITLE, width / 2), width / 3);
    layout.title_width = MIN(layout.title_width, MAX(room, 4));
    return layout;
}

size_t table_text_last(const struct table_text *layout, size_t first)
{
    int used = layout->title_width;
    size_t last = first;

    for (; last < layout->grid->column_count; last++) {
        used += TABLE_GAP + table_text_column_width(layout, last);
        if (used > layout->width && last > first)
            break;
    }
    return last;
}

char *table_text_heading(const struct table_text *layout, size_t column, enum heading_line line,
                         char text[static TABLE_TEXT_SIZE])
{
    const struct grid_column *heading = &layout->grid->columns[column];
    int width = table_text_column_width(layout, column), upper = break_of(layout, heading->title);
    const char *parts[] = {heading->title, heading->title + upper, heading->unit};

    snprintf(text, TABLE_TEXT_SIZE, "%*.*s", is_text(heading) ? -width : width,
             line == HEADING_UPPER ? MIN(upper, width) : width, parts[line]);
    text_make_plain(text);
    return text;
}

/* Where the name starts by which people know a title: a pod's, or else its last part. */
static char *known_part(char *title)
{
    char *last = strrchr(title, '/') ?: title;

    if (text_after(title, "k8s/") && last > title + strlen("k8s"))
        last = memrchr(title, '/', (size_t)(last - title));
    return last + (*last == '/');
}

/* "web-5d78c9869d-b2k4p" becomes "web..b2k4p": all of a Deployment's pods have that hash. */
static void drop_hash(char *name)
{
    for (char *dash = name; (dash = strchr(dash, '-')); dash++) {
        static const char generated[] = "bcdfghjklmnpqrstvwxz0123456789";
        size_t length = strspn(dash + 1, generated);
        char *rest = dash + 2 + length;

        if (length >= 8 && rest[-1] == '-' && strspn(rest, generated) == 5) {
            dash[0] = dash[1] = '.';
            memmove(dash + 2, rest, strlen(rest) + 1);
        }
    }
}

/* The end of a path tells it from its siblings, so a title loses its start. But it keeps the start
 * of its known part, and loses the middle of that instead. */
static char *fit_title(const char *title, const char *part, int indent, int room,
                       char text[static TABLE_TEXT_SIZE])
{
    char whole[TABLE_TEXT_SIZE / 2];
    size_t length = strlen(title), most = sizeof whole - SERIES_NAME_SIZE - 2;

    snprintf(whole, sizeof whole, "%s%s%s", title + (length > most ? length - most : 0),
             *part ? " " : "", part);
    text_make_plain(whole);

    char *known = known_part(whole);
    if (indent + table_text_width(whole) > room)
        drop_hash(known);

    bool is_cut = indent + table_text_width(whole) > room;
    const char *rest = is_cut && indent + 2 + table_text_width(known) > room ? known : whole;
    const char *head = rest;
    int width = indent + table_text_width(rest);
    const char *dots = width > room ? ".." : "";

    for (int kept = 0; head == known && *dots && kept < (room - indent - 2) / 2;)
        kept += step(&rest);
    int head_length = (int)(rest - head);
    for (width += (int)strlen(dots); *rest && (width > room || (*rest & 0xc0) == 0x80);)
        width -= step(&rest);
    snprintf(text, TABLE_TEXT_SIZE, "%*s%.*s%s%s%*s", indent, "", head_length, head, dots, rest,
             MAX(room - width, 0), "");
    return text;
}

char *table_text_title(const struct table_text *layout, const struct grid_row *row,
                       char text[static TABLE_TEXT_SIZE])
{
    int room = layout->title_width;

    return row ? fit_title(row->title, row->part, MIN(row->indent, room / 2), room, text)
               : fit_title(layout->grid->subject, "", 0, room, text);
}

void table_text_count(char text[static TABLE_NUMBER_SIZE], uint64_t count)
{
    if (count < 1000) {
        snprintf(text, TABLE_NUMBER_SIZE, "%" PRIu64, count);
    } else {
        table_text_count(text, count / 1000);
        text_append(text, TABLE_NUMBER_SIZE, ",%03" PRIu64, count % 1000);
    }
}

/* Three digits and a prefix for what is large: "0.05", "12.3", "987", "1.23k". */
static void format_value(char *text, size_t size, double value, enum grid_format format)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t prefix = 0;

    if (isnan(value) || value == 0) {
        snprintf(text, size, "%s", value == 0 ? "0" : "-");
        return;
    }
    if (fabs(value) >= 1e20 || (format == FORMAT_METRIC && fabs(value) < 0.0005)) {
        snprintf(text, size, "%.*e", value > 0, value);
        return;
    }
    for (; fabs(value) >= (format == FORMAT_CLOCK && !prefix ? 999999.5 : 999.5); prefix++)
        value /= 1000;
    int decimals = fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    decimals += format == FORMAT_METRIC && !prefix && fabs(value) < 0.9995;
    snprintf(text, size, "%.*f%s", decimals, value, prefixes[prefix]);
}

char *table_text_cell(const struct table_text *layout, const struct grid_row *row, size_t column,
                      char text[static TABLE_TEXT_SIZE])
{
    const struct grid_column *heading = &layout->grid->columns[column];
    char value[32];

    if (is_text(heading))
        return fit_title((heading->format == FORMAT_CAUSE ? row->cause : row->culprit) ?: "-", "",
                         0, table_text_column_width(layout, column), text);
    format_value(value, sizeof value, row->values[column], heading->format);
    snprintf(text, TABLE_TEXT_SIZE, "%*s", table_text_column_width(layout, column), value);
    return text;
}

bool table_text_is_idle(const struct table_text *layout, const struct grid_row *row)
{
    for (size_t i = 0; i < layout->grid->column_count; i++)
        if (layout->grid->columns[i].format != FORMAT_COUNTED && fabs(row->values[i]) > 0)
            return false;
    return true;
}
