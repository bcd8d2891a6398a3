/* Intrusive circular lists. A node that is on no list points at itself. */
#ifndef SW_BASE_LIST_H
#define SW_BASE_LIST_H

#include "base/util.h"

#include <stdbool.h>

typedef struct sw_list {
    struct sw_list *next, *prev;
} sw_list_t;

static inline void sw_list_init(sw_list_t *list)
{
    list->next = list->prev = list;
}

static inline bool sw_list_empty(const sw_list_t *list)
{
    return list->next == list;
}

static inline void sw_list_append(sw_list_t *list, sw_list_t *node)
{
    sw_list_t *last = list->prev;
    node->next = list;
    node->prev = last;
    last->next = node;
    list->prev = node;
}

/* For a node that is about to be freed or reused. */
static inline void sw_list_unlink(const sw_list_t *node)
{
    sw_list_t *next = node->next;
    sw_list_t *prev = node->prev;
    prev->next = next;
    next->prev = prev;
}

static inline void sw_list_remove(sw_list_t *node)
{
    sw_list_unlink(node);
    sw_list_init(node);
}

/* For a node that marks its owner as needing something: appends it unless it is there already. */
static inline void sw_list_enlist(sw_list_t *list, sw_list_t *node)
{
    if (sw_list_empty(node))
        sw_list_append(list, node);
}

#define sw_list_first(list, type, member) sw_container((list)->next, type, member)

/* The body may remove `item`, but no other. */
// NOLINTBEGIN(bugprone-macro-parentheses): `type` and `item` are declarations
#define sw_list_each(item, list, type, member)                                                     \
    for (type *item = sw_list_first(list, type, member), *item##_next;                             \
         &item->member != (list) && (item##_next = sw_list_first(&item->member, type, member), 1); \
         item = item##_next)
// NOLINTEND(bugprone-macro-parentheses)

#endif
