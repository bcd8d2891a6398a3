/* UCX's active messages, as far as the events that they become. UCX itself is not there. */
#include "link/ucx/ucx.h"
#include "rig/input.h"
#include "rig/system.h"

enum { LINKS = 2, HEAD_BYTES = 16, DATA_BYTES = 40 };

static int owner;

/* The sanitizer checks a length that is handed on. */
static void read_all(const void *bytes, size_t length)
{
    static volatile uint64_t sink __attribute__((unused));
    sink += sw_hash(bytes, length);
}

static void on_hello(void *context, sw_link_t *incoming, const void *bytes, size_t length)
{
    (void)context;
    read_all(bytes, length);
    incoming->owner = length > 0 ? &owner : NULL;
}

static bool on_frame(void *whose, sw_frame_header_t header, const void *head, const void *data)
{
    require(whose == &owner && header.head_length <= SW_MAX_FRAME_HEAD);
    read_all(head, header.head_length);
    read_all(data, header.data_length);
    return true;
}

static size_t on_frames(void *whose, const uint8_t *bytes, size_t length, bool *more)
{
    require(whose == &owner);
    read_all(bytes, length);
    *more = true;
    return *bytes == UINT8_MAX ? SW_MALFORMED : sw_min(length, 16);
}

static void on_lost(void *whose, sw_status_t status)
{
    require(whose == &owner && status < SW_ERR_AGAIN && tampered);
}

MOCK(void, sw_backlog_add, sw_incoming_t *link, const sw_ucx_packet_front_t *front,
     const void *data, size_t length)
{
    (void)link;
    require(front && length > sizeof(uint64_t));
    require(front->frame.data_length <= SW_UCX_MAX_DATA);
    read_all(data, length);
}

MOCK(void, sw_backlog_drop, void)
{
}

void fuzz(void)
{
    sw_ucx_t ucx = {
        .events = {.hello = on_hello, .frame = on_frame, .frames = on_frames, .lost = on_lost}};
    uint64_t sequences[LINKS] = {0};
    while (input_is_left()) {
        uint8_t how = take_byte();
        bool remote_read = how & 2;
        sw_ucx_packet_front_t front = {.label = {1 + how % LINKS, sequences[how % LINKS]++},
                                       .frame = {0, 0, HEAD_BYTES, DATA_BYTES}};
        size_t lengths[] = {remote_read ? offsetof(sw_ucx_packet_front_t, head) + HEAD_BYTES
                                        : sizeof front.label,
                            DATA_BYTES};
        uint8_t *header = tamper(&front, &lengths[0]);
        uint8_t *data = tamper((uint8_t[DATA_BYTES]){0}, &lengths[1]);
        (remote_read ? sw_ucx_on_read : sw_ucx_on_packet)(&ucx, header, lengths[0], data,
                                                          lengths[1], &(ucp_am_recv_param_t){0});
        free(header);
        free(data);
    }
    while (ucx.incoming.count > 0) {
        sw_link_t *link = sw_map_next(&ucx.incoming, &(size_t){0});
        link->ops->close(link, false);
    }
    sw_map_free(&ucx.incoming);
}
