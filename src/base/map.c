#include "base/map.h"

#include "base/error.h"

#include <stdlib.h>

static size_t find(const sw_map_t *map, uint64_t key)
{
    size_t i = sw_map_home(map, key);
    while (map->entries[i].key != key && map->entries[i].key != 0)
        i = (i + 1) & (map->capacity - 1);
    return i;
}

static sw_status_t grow(sw_map_t *map)
{
    sw_map_t grown = {.capacity = map->capacity ? map->capacity * 2 : 16,
                      .count = map->count,
                      .dense = map->dense};
    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return sw_fail_memory();
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].key != 0)
            grown.entries[find(&grown, map->entries[i].key)] = map->entries[i];
    free(map->entries);
    *map = grown;
    return SW_OK;
}

sw_status_t sw_map_put(sw_map_t *map, uint64_t key, void *value)
{
    if (map->count * 2 >= map->capacity && grow(map) != SW_OK)
        return SW_ERR_NO_MEMORY;
    map->entries[find(map, key)] = (sw_map_entry_t){key, value};
    map->count++;
    return SW_OK;
}

void sw_map_replace(sw_map_t *map, uint64_t key, void *value)
{
    map->entries[find(map, key)].value = value;
}

void *sw_map_take(sw_map_t *map, uint64_t key)
{
    if (map->count == 0)
        return NULL;
    size_t hole = find(map, key);
    void *value = map->entries[hole].value;
    if (!value)
        return NULL;

    /* Later entries move back over the hole, or a search would stop short of them. */
    size_t mask = map->capacity - 1;
    for (size_t i = (hole + 1) & mask; map->entries[i].key != 0; i = (i + 1) & mask) {
        if (((i - sw_map_home(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole] = (sw_map_entry_t){0};
    map->count--;
    return value;
}

void *sw_map_next(const sw_map_t *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        void *value = map->entries[(*cursor)++].value;
        if (value)
            return value;
    }
    return NULL;
}

void sw_map_free(sw_map_t *map)
{
    free(map->entries);
    *map = (sw_map_t){0};
}
