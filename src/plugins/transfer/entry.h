/* The transfer plugin's busiest callbacks, by name, so that the engine can have them inlined.
 */
#ifndef SW_TRANSFER_ENTRY_H
#define SW_TRANSFER_ENTRY_H

#include <sidewire/plugin.h>

sw_status_t sw_transfer_command(void *state, sw_command_t *command);
sw_status_t sw_transfer_frame(void *state, sw_contact_t *contact, const sw_frame_t *frame);

sw_activity_t sw_transfer_poll(void *state);

#endif
