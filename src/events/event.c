#include "events/event.h"

void event_list_clear(struct event_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].unit);
        free(list->items[i].probe);
        free(list->items[i].targets);
    }
    free(list->items);
    *list = (struct event_list){0};
}
