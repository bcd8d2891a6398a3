/* The calls between the files of this folder, which join the engine's parts together. */
#ifndef SW_ENGINE_PARTS_H
#define SW_ENGINE_PARTS_H

#include "engine/core/core.h"

/* loop.c */
void sw_engine_run(sw_engine_t *engine, int control);

/* dispatch.c */
sw_link_events_t sw_dispatch_events(sw_engine_t *engine);

/* control.c */
void sw_control_serve(sw_engine_t *engine);

/* oversubscription.c */
void sw_oversubscription_update(sw_engine_t *engine);

/* describe.c: brings the stats page's names of plugins and states of peers up to date. */
void sw_stats_describe(sw_engine_t *engine);

/* Once per tick while there are GPU queues, and once after the last. */
void sw_stats_note_gpu_queues(sw_engine_t *engine, uint64_t now);

#endif
