/* A hash table from non-zero 64-bit keys to pointers. All zeros is an empty one. */
#ifndef SW_BASE_MAP_H
#define SW_BASE_MAP_H

#include <sidewire/sidewire.h>

typedef struct {
    uint64_t key;
    void *value;
} sw_map_entry_t;

typedef struct {
    sw_map_entry_t *entries;
    size_t capacity; /* a power of two, or zero */
    size_t count;
    bool dense; /* the keys' low bits count up, so neighbours are best left side by side */
} sw_map_t;

static inline size_t sw_map_home(const sw_map_t *map, uint64_t key)
{
    return (size_t)(map->dense ? key : (key * 0x9e3779b97f4a7c15u) >> 32) & (map->capacity - 1);
}

static inline void *sw_map_get(const sw_map_t *map, uint64_t key)
{
    if (map->count == 0)
        return NULL;
    for (size_t i = sw_map_home(map, key);; i = (i + 1) & (map->capacity - 1))
        if (map->entries[i].key == key || map->entries[i].key == 0)
            return map->entries[i].value;
}

/* The key must be absent, and the value not null. */
sw_status_t sw_map_put(sw_map_t *map, uint64_t key, void *value);

/* The key must be present. */
void sw_map_replace(sw_map_t *map, uint64_t key, void *value);

/* Returns the value that it removed, or NULL. */
void *sw_map_take(sw_map_t *map, uint64_t key);

/* The next value from `*cursor`, which starts at zero, or NULL. The map must not change meanwhile.
 */
void *sw_map_next(const sw_map_t *map, size_t *cursor);

void sw_map_free(sw_map_t *map);

#endif
