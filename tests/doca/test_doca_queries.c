/* The small calls on maps, buffers, devices and addresses that wrappers mention. */
#include "end.h"

#include <doca_bitfield.h>
#include <doca_dma.h>
#include <doca_rdma_bridge.h>
#include <unistd.h>

#ifndef DOCA_ARCH_HOST
#error "a program is the host's half unless it says otherwise"
#endif

/* The result of a getter that must succeed. */
#define GET(type, call, object)                                                                    \
    ({                                                                                             \
        __typeof__(type) value_;                                                                   \
        OK(call(object, &value_));                                                                 \
        value_;                                                                                    \
    })

static void release_range(void *address, size_t length, void *released)
{
    free(address);
    *(size_t *)released = length;
}

TEST(a_map_knows_its_settings_and_frees_its_range)
{
    struct doca_dev *dev = open_device();
    struct doca_mmap *map, *imported;
    const void *desc;
    size_t released = 0, length;
    OK(doca_mmap_create(&map));
    OK(doca_mmap_set_memrange(map, malloc(50), 50));
    OK(doca_mmap_set_permissions(map, REMOTE_ALL));
    OK(doca_mmap_set_free_cb(map, release_range, &released));
    OK(doca_mmap_set_user_data(map, (union doca_data){.u64 = 3}));
    OK(doca_mmap_enable_thread_safety(map));
    GIVES(doca_mmap_set_max_num_devices(map, 17), INVALID_VALUE);
    OK(doca_mmap_set_max_num_devices(map, 1));
    OK(doca_mmap_add_dev(map, dev));
    OK(doca_mmap_rm_dev(map, dev));
    GIVES(doca_mmap_rm_dev(map, dev), NOT_FOUND);
    OK(doca_mmap_add_dev(map, dev));
    GIVES(doca_mmap_set_dpa_memrange(map, NULL, 0, 1), NOT_SUPPORTED);
    OK(doca_mmap_start(map));
    GIVES(doca_mmap_rm_dev(map, dev), BAD_STATE);
    assert_int_equal(GET(uint32_t, doca_mmap_get_max_num_devices, map), 1);
    assert_int_equal(GET(union doca_data, doca_mmap_get_user_data, map).u64, 3);
    assert_false(GET(uint8_t, doca_mmap_get_exported, map));

    OK(doca_mmap_export_rdma(map, dev, &desc, &length));
    OK(doca_mmap_create_from_export(&(union doca_data){.u64 = 4}, desc, length, dev, &imported));
    assert_true(GET(uint8_t, doca_mmap_get_exported, map));
    assert_false(GET(uint8_t, doca_mmap_get_from_export, map));
    assert_true(GET(uint8_t, doca_mmap_get_from_export, imported));
    assert_int_equal(GET(union doca_data, doca_mmap_get_user_data, imported).u64, 4);
    OK(doca_mmap_destroy(imported));
    OK(doca_mmap_stop(map));
    assert_int_equal(released, 0);
    OK(doca_mmap_destroy(map));
    assert_int_equal(released, 50);
    OK(doca_dev_close(dev));
}

TEST(chains_can_be_walked_joined_and_cut)
{
    end_t end;
    end_open(&end, 0);
    struct doca_buf *a = window(&end, end.map, 0, 1, 0), *b = window(&end, end.map, 1, 1, 0),
                    *c = window(&end, end.map, 2, 1, 0);
    assert_false(GET(uint8_t, doca_buf_is_in_list, a));
    OK(doca_buf_chain_list_tail(a, a, b));
    GIVES(doca_buf_chain_list_tail(a, a, c), INVALID_VALUE);
    GIVES(doca_buf_chain_list_tail(c, b, a), INVALID_VALUE);
    OK(doca_buf_chain_list_tail(a, b, c));
    assert_int_equal(GET(uint32_t, doca_buf_get_list_len, a), 3);
    assert_ptr_equal(GET(struct doca_buf *, doca_buf_get_next_in_list, a), b);
    assert_ptr_equal(GET(struct doca_buf *, doca_buf_get_last_in_list, a), c);
    assert_null(GET(struct doca_buf *, doca_buf_get_next_in_list, c));
    assert_true(GET(uint8_t, doca_buf_is_in_list, c) && GET(uint8_t, doca_buf_is_last_in_list, c));
    assert_false(GET(uint8_t, doca_buf_is_first_in_list, b));

    OK(doca_buf_unchain_list(a, b));
    GIVES(doca_buf_unchain_list(a, c), INVALID_VALUE);
    assert_true(GET(uint8_t, doca_buf_is_first_in_list, b));
    assert_int_equal(GET(uint32_t, doca_buf_get_list_len, b), 2);
    assert_int_equal(GET(uint32_t, doca_mmap_get_num_bufs, end.map), 3);
    end_close(&end);
}

TEST(an_inventory_grows_and_its_buffers_move)
{
    char bytes[10];
    struct doca_dev *dev = open_device();
    struct doca_mmap *map = make_map(dev, bytes, sizeof bytes, 0);
    struct doca_buf_inventory *inventory;
    struct doca_buf *a, *b;
    OK(doca_buf_inventory_create(1, &inventory));
    OK(doca_buf_inventory_set_user_data(inventory, (union doca_data){.u64 = 5}));
    OK(doca_buf_inventory_start(inventory));
    OK(doca_buf_inventory_buf_get_by_addr(inventory, map, bytes, 2, &a));
    GIVES(doca_buf_inventory_buf_dup(inventory, a, &b), NO_MEMORY);
    OK(doca_buf_inventory_expand(inventory, 3));
    OK(doca_buf_inventory_buf_dup(inventory, a, &b));
    assert_int_equal(GET(uint32_t, doca_buf_inventory_get_num_elements, inventory), 4);
    assert_int_equal(GET(uint32_t, doca_buf_inventory_get_num_free_elements, inventory), 2);
    assert_int_equal(GET(union doca_data, doca_buf_inventory_get_user_data, inventory).u64, 5);

    OK(doca_buf_inventory_buf_reuse_by_data(a, bytes + 4, 6));
    assert_true(GET(void *, doca_buf_get_data, a) == bytes + 4 && data_length(a) == 6);
    GIVES(doca_buf_inventory_buf_reuse_by_addr(a, bytes + 5, 6), INVALID_VALUE);
    OK(doca_buf_inventory_buf_reuse_by_addr(a, bytes + 5, 5));
    assert_true(GET(size_t, doca_buf_get_len, a) == 5 && data_length(a) == 0);
    OK(doca_buf_dec_refcount(a, NULL));
    OK(doca_buf_dec_refcount(b, NULL));
    GIVES(doca_buf_inventory_buf_reuse_by_addr(a, bytes, 1), INVALID_VALUE);
    OK(doca_buf_inventory_destroy(inventory));
    OK(doca_mmap_destroy(map));
    OK(doca_dev_close(dev));
}

TEST(reported_limits_are_the_enforced_ones)
{
    end_t end;
    end_open(&end, 0);
    struct doca_devinfo *info = doca_dev_as_devinfo(end.dev);
    uint32_t size = GET(uint32_t, doca_rdma_cap_get_max_send_queue_size, info);
    OK(doca_rdma_set_send_queue_size(end.rdma, size));
    GIVES(doca_rdma_set_send_queue_size(end.rdma, size + 1), INVALID_VALUE);
    size = GET(uint32_t, doca_rdma_cap_get_max_send_buf_list_len, info);
    OK(doca_rdma_set_max_send_buf_list_len(end.rdma, size));
    GIVES(doca_rdma_set_max_send_buf_list_len(end.rdma, size + 1), INVALID_VALUE);
    assert_int_equal(GET(uint32_t, doca_dma_cap_task_memcpy_get_max_buf_list_len, info), size);
    OK(doca_rdma_set_mtu(end.rdma, DOCA_MTU_SIZE_1K_BYTES));
    assert_int_equal(GET(enum doca_mtu_size, doca_rdma_get_mtu, end.rdma), DOCA_MTU_SIZE_1K_BYTES);
    assert_false(GET(uint8_t, doca_devinfo_cap_is_accelerate_resource_reclaim_supported, info));
    GIVES(doca_devinfo_get_lid(info, &(uint16_t){0}), NOT_SUPPORTED);
    assert_memory_equal(&(uint32_t){DOCA_HTOBE32(0x01020304)}, "\1\2\3\4", 4);
    end_close(&end);
}

TEST(the_representor_has_the_address_that_is_set)
{
    struct doca_dev *dev = open_device();
    struct doca_devinfo_rep **list;
    uint32_t count;
    uint8_t equal;
    setenv("SIDEWIRE_DOCA_REP_PCI", "b1", 1);
    GIVES(doca_devinfo_rep_create_list(dev, DOCA_DEVINFO_REP_FILTER_NET, &list, &count),
          INVALID_VALUE);
    setenv("SIDEWIRE_DOCA_REP_PCI", "B1:00.0", 1);
    OK(doca_devinfo_rep_create_list(dev, DOCA_DEVINFO_REP_FILTER_NET, &list, &count));
    unsetenv("SIDEWIRE_DOCA_REP_PCI");
    OK(doca_devinfo_rep_is_equal_pci_addr(list[0], "0000:b1:00.0", &equal));
    assert_true(count == 1 && equal);
    OK(doca_devinfo_rep_destroy_list(list));
    OK(doca_dev_close(dev));
}

static struct doca_rdma_connection *requested;

static void on_request(struct doca_rdma_connection *connection, union doca_data ctx_data)
{
    (void)ctx_data;
    requested = connection;
}

TEST(a_request_names_its_caller_and_the_listening_port)
{
    end_t server, client;
    struct doca_rdma_addr *address;
    enum doca_rdma_addr_type type;
    const char *text;
    uint16_t port = free_port(), seen;
    end_open(&server, 0);
    end_open(&client, 0);
    OK(doca_rdma_set_connection_state_callbacks(server.rdma, on_request, NULL, NULL, NULL));
    OK(doca_ctx_start(server.ctx));
    OK(doca_ctx_start(client.ctx));
    OK(doca_rdma_start_listen_to_port(server.rdma, port));
    OK(doca_rdma_addr_create(DOCA_RDMA_ADDR_TYPE_GID, "::ffff:127.0.0.1", port, &address));
    OK(doca_rdma_addr_get_params(address, &type, &text, &seen));
    assert_true(type == DOCA_RDMA_ADDR_TYPE_GID && strcmp(text, "::ffff:127.0.0.1") == 0);
    OK(doca_rdma_connect_to_addr(client.rdma, address, no_data));
    OK(doca_rdma_addr_destroy(address));

    progress_once(server.pe);
    OK(doca_rdma_connection_get_addr(requested, &address));
    OK(doca_rdma_addr_get_params(address, &type, &text, &seen));
    assert_string_equal(text, "127.0.0.1");
    assert_true(type == DOCA_RDMA_ADDR_TYPE_IPv4 && seen == port);
    end_close(&server);
    end_close(&client);
}

static void log_to_descriptor(int socket)
{
    struct doca_log_backend *backend;
    GIVES(doca_log_backend_create_with_fd_sdk(-1, &backend), INVALID_VALUE);
    OK(doca_log_backend_create_with_fd_sdk(socket, &backend));
    GIVES(doca_buf_inventory_buf_reuse_by_addr(NULL, NULL, 0), INVALID_VALUE);
}

TEST(the_library_logs_to_a_descriptor)
{
    char line[512] = "";
    child_t child = start_child(log_to_descriptor);
    assert_true(read(child.socket, line, sizeof line - 1) > 0);
    assert_non_null(strstr(line, "does not hold this buffer\n"));
    await_child(child);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_knows_its_settings_and_frees_its_range),
        cmocka_unit_test(chains_can_be_walked_joined_and_cut),
        cmocka_unit_test(an_inventory_grows_and_its_buffers_move),
        cmocka_unit_test(reported_limits_are_the_enforced_ones),
        cmocka_unit_test(the_representor_has_the_address_that_is_set),
        cmocka_unit_test(a_request_names_its_caller_and_the_listening_port),
        cmocka_unit_test(the_library_logs_to_a_descriptor)};
    return RUN_TESTS(tests);
}
