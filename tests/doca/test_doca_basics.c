/* Errors, logging, the command line, devices, maps and buffers. */
#include "kit.h"

#include <doca_argp.h>
#include <doca_version.h>
#include <sys/wait.h>
#include <unistd.h>

DOCA_LOG_REGISTER(ANY::TOKENS : AT ALL);

/* Runs `body` in a child that must exit with 0, and returns what it printed on the descriptor. */
static const char *printed_by(void (*body)(void), int fd)
{
    static char text[4096];
    FILE *file = tmpfile();
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        dup2(fileno(tmpfile()), 3 - fd);
        dup2(fileno(file), fd);
        body();
        _exit(0); /* with no flush, which every line must have had */
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

TEST(errors_have_names_and_the_first_is_kept)
{
    for (doca_error_t error = DOCA_ERROR_UNKNOWN; error <= DOCA_ERROR_SKIPPED; error++)
        assert_true(strstr(doca_error_get_name(error), "DOCA_ERROR_") &&
                    *doca_error_get_descr(error));
    assert_non_null(doca_error_get_descr((doca_error_t)-1));
    assert_int_equal(DOCA_ERROR_OPERATING_SYSTEM, 20);
    doca_error_t first = DOCA_SUCCESS;
    DOCA_ERROR_PROPAGATE(first, DOCA_ERROR_FULL);
    DOCA_ERROR_PROPAGATE(first, DOCA_ERROR_EMPTY);
    GIVES(first, FULL);
    assert_string_equal(doca_version(), doca_version_runtime());

    struct {
        DOCA_STRUCT_START;
        int filled;
    } table = {.filled = 7};
    DOCA_STRUCT_CTOR(table);
    assert_int_equal(table.filled, 7);
}

static void log_lines(void)
{
    DOCA_LOG_ERR("too early");
    doca_log_backend_create_standard();
    if (getpid() > 0)
        DOCA_LOG_INFO("prompt %d", 1);
    else
        DOCA_LOG_INFO("never");
    DOCA_LOG_DBG("hidden");
    DOCA_LOG_WARN("trouble");
    doca_argp_init(NULL, NULL);
    doca_argp_start(3, (char *[]){"program", "-l", "60"});
    DOCA_LOG_DBG("detail");
}

TEST(log_lines_go_by_level)
{
    const char *out = printed_by(log_lines, STDOUT_FILENO);
    assert_true(strstr(out, "[log_lines] prompt 1\n") && strstr(out, "detail"));
    assert_false(strstr(out, "hidden") || strstr(out, "trouble"));
    const char *err = printed_by(log_lines, STDERR_FILENO);
    assert_true(strstr(err, "[WRN]") && !strstr(err, "too early"));
}

/* ---- The command line --------------------------------------------------------------------- */

static struct config {
    char address[32];
    int count, flags;
} config;

static doca_error_t on_address(void *value, void *to)
{
    snprintf(((struct config *)to)->address, sizeof config.address, "%s", (char *)value);
    if (strcmp(value, "quit") == 0)
        return doca_argp_destroy();
    return strcmp(value, "bad") == 0 ? DOCA_ERROR_TOO_BIG : DOCA_SUCCESS;
}

static doca_error_t on_count(void *value, void *to)
{
    ((struct config *)to)->count = *(int *)value;
    return DOCA_SUCCESS;
}

static doca_error_t on_flag(void *value, void *to)
{
    ((struct config *)to)->flags += *(bool *)value;
    return DOCA_SUCCESS;
}

static doca_error_t add_option(const char *short_name, const char *long_name,
                               enum doca_argp_type type, doca_argp_param_cb_t callback)
{
    struct doca_argp_param *param;
    OK(doca_argp_param_create(&param));
    doca_argp_param_set_short_name(param, short_name);
    doca_argp_param_set_long_name(param, long_name);
    doca_argp_param_set_description(param, "what it does");
    doca_argp_param_set_type(param, type);
    doca_argp_param_set_callback(param, callback);
    if (type == DOCA_ARGP_TYPE_STRING)
        doca_argp_param_set_mandatory(param);
    return doca_argp_register_param(param);
}

#define PARSE(...) parse((char *[]){"program", __VA_ARGS__, NULL})

static doca_error_t parse(char **argv)
{
    int argc = 0;
    while (argv[argc])
        argc++;
    config = (struct config){.count = -1};
    OK(doca_argp_init(NULL, &config));
    OK(add_option("sa", "server-addr", DOCA_ARGP_TYPE_STRING, on_address));
    OK(add_option("sat", "sat", DOCA_ARGP_TYPE_INT, on_count));
    OK(add_option("s", "switch", DOCA_ARGP_TYPE_BOOLEAN, on_flag));
    GIVES(add_option("sa", "other", DOCA_ARGP_TYPE_INT, on_count), INITIALIZATION);
    doca_error_t error = doca_argp_start(argc, argv);
    OK(doca_argp_destroy());
    return error;
}

static void ask_for_help(void)
{
    PARSE("-h");
    abort();
}

TEST(options_are_whole_words)
{
    OK(PARSE("-sa", "-s"));
    assert_true(strcmp(config.address, "-s") == 0 && config.count == -1 && config.flags == 0);
    OK(PARSE("-s", "-sat", "-12", "--server-addr=a=b"));
    assert_true(strcmp(config.address, "a=b") == 0 && config.count == -12 && config.flags == 1);
    OK(PARSE("-sa", "quit", "--nonsense"));
    GIVES(PARSE("-sa", "bad"), TOO_BIG);
    assert_non_null(strstr(printed_by(ask_for_help, STDOUT_FILENO), "-sa, --server-addr VALUE"));
}

static doca_error_t parse_json(const char *text)
{
    char path[] = "/tmp/sidewire-doca-XXXXXX";
    int fd = mkstemp(path);
    assert_true(dprintf(fd, "%s", text) > 0);
    close(fd);
    doca_error_t error = PARSE("--json", path);
    unlink(path);
    return error;
}

TEST(options_come_from_json_too)
{
    OK(parse_json("{\"doca_general_flags\": {\"log-level\": 50}, \"doca_program_flags\": "
                  "{\"server-addr\": \"x\", \"sat\": 3, \"switch\": false}}"));
    assert_true(strcmp(config.address, "x") == 0 && config.count == 3 && config.flags == 0);
    OK(parse_json("{\"server-addr\": \"y\", \"switch\": true}"));
    assert_int_equal(config.flags, 1);
    OK(parse_json("\xef\xbb\xbf{\r\n\t\"server-addr\": \"z\"\r\n}\r\n"));
    assert_string_equal(config.address, "z");
    OK(parse_json("/* Above. */\n{\n  // -sa\n  \"server-addr\": \"//a/*b*/\",\n  // \"sat\": "
                  "4\n}\n// Below."));
    assert_true(strcmp(config.address, "//a/*b*/") == 0 && config.count == -1);
}

static doca_error_t add_up(void *value, void *sum)
{
    *(int *)sum += *(int *)value;
    return DOCA_SUCCESS;
}

static doca_error_t is_even(void *sum)
{
    return *(int *)sum % 2 ? DOCA_ERROR_BAD_CONFIG : DOCA_SUCCESS;
}

TEST(an_option_repeats_and_validation_comes_last)
{
    char path[] = "/tmp/sidewire-doca-XXXXXX";
    int fd = mkstemp(path), sum = 0;
    assert_true(dprintf(fd, "{\"add\": [10, 100]}") > 0);
    struct doca_argp_param *param;
    OK(doca_argp_init(NULL, &sum));
    OK(doca_argp_param_create(&param));
    doca_argp_param_set_long_name(param, "add");
    doca_argp_param_set_type(param, DOCA_ARGP_TYPE_INT);
    doca_argp_param_set_callback(param, add_up);
    doca_argp_param_set_multiplicity(param);
    OK(doca_argp_register_param(param));
    OK(doca_argp_register_validation_callback(is_even));
    GIVES(doca_argp_start(5, (char *[]){"x", "--add=2", "-j", path, "--add=1"}), BAD_CONFIG);
    assert_int_equal(sum, 113);
    OK(doca_argp_destroy());
    close(fd);
    unlink(path);
}

static void parse_bad_input(void)
{
    doca_error_t errors[] = {PARSE("-s"),
                             PARSE("-sa"),
                             PARSE("-sa", "a", "-ss"),
                             PARSE("-sa", "a", "-sat", "4294967296"),
                             PARSE("-sa", "a", "-sat", "1x"),
                             parse_json("{\"server-addr\": 5}"),
                             parse_json("{\"typo\": 1}"),
                             parse_json("{"),
                             parse_json("{\n\"server-addr\": \"a\"\n\"sat\": 1}"),
                             parse_json("{\"server-addr\": \"a\"} {}"),
                             parse_json("{\"server-addr\": \"\xe9t\xe9\"}"),
                             parse_json("{\"server-addr\": [\"a\"]}"),
                             PARSE("--json", "/nonexistent/flags.json"),
                             parse_json("{\"json\": \"again\"}")};
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (errors[i] != DOCA_ERROR_INVALID_VALUE)
            abort();
}

TEST(bad_command_lines_say_why)
{
    const char *err = printed_by(parse_bad_input, STDERR_FILENO);
    const char *reasons[] = {"is mandatory",        "needs a value", "\"-ss\" is not an option",
                             "4294967296",          "wrong type",    "\"typo\"",
                             "cannot name another", "No such file",  ":3: ",
                             "text follows",        "utf-8"};
    for (size_t i = 0; i < sizeof reasons / sizeof *reasons; i++)
        assert_non_null(strstr(err, reasons[i]));
}

/* ---- Devices and memory ------------------------------------------------------------------- */

TEST(loopback_is_the_first_device)
{
    char name[DOCA_DEVINFO_IBDEV_NAME_SIZE];
    uint8_t address[DOCA_DEVINFO_IPV4_ADDR_SIZE];
    struct doca_dev *dev = open_device();
    struct doca_devinfo *info = doca_dev_as_devinfo(dev);
    OK(doca_devinfo_get_ibdev_name(info, name, sizeof name));
    assert_string_equal(name, "lo");
    GIVES(doca_devinfo_get_iface_name(info, name, 2), INVALID_VALUE);
    OK(doca_devinfo_get_ipv4_addr(info, address, sizeof address));
    assert_memory_equal(address, "\x7f\0\0\x01", sizeof address);
    GIVES(doca_devinfo_get_sf_index(info, &(uint32_t){0}), NOT_SUPPORTED);
    OK(doca_dev_close(dev));

    setenv("SIDEWIRE_DOCA_DEVICE_NAME", "mlx5_0", 1);
    setenv("SIDEWIRE_DOCA_DEVICE_PCI", "3B:00.1", 1);
    dev = open_device();
    info = doca_dev_as_devinfo(dev);
    unsetenv("SIDEWIRE_DOCA_DEVICE_NAME");
    unsetenv("SIDEWIRE_DOCA_DEVICE_PCI");
    OK(doca_devinfo_get_ibdev_name(info, name, sizeof name));
    assert_string_equal(name, "mlx5_0");
    uint8_t same, other;
    OK(doca_devinfo_is_equal_pci_addr(info, "0000:3b:00.1", &same));
    OK(doca_devinfo_is_equal_pci_addr(info, "3b:00.0", &other));
    assert_true(same && !other);
    GIVES(doca_devinfo_is_equal_pci_addr(info, "3b-00.0", &same), INVALID_VALUE);
    OK(doca_dev_close(dev));
}

TEST(maps_take_any_memory_and_stop_when_exported)
{
    struct doca_dev *dev = open_device();
    char stack[100];
    char *heap = malloc(100);
    const void *desc;
    size_t length;
    struct doca_mmap *closed = make_map(dev, stack + 1, 50, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE);
    GIVES(doca_mmap_export_rdma(closed, dev, &desc, &length), NOT_PERMITTED);
    GIVES(doca_mmap_set_permissions(closed, REMOTE_ALL), BAD_STATE);
    GIVES(doca_dev_close(dev), IN_USE);
    OK(doca_dev_close(NULL));

    struct doca_mmap *map = make_map(dev, heap + 3, 90, REMOTE_ALL);
    struct doca_mmap *imported = import_map(dev, map);
    void *address;
    OK(doca_mmap_get_memrange(imported, &address, &length));
    assert_true(address == heap + 3 && length == 90);
    GIVES(doca_mmap_start(map), NOT_PERMITTED);
    GIVES(doca_mmap_set_memrange(imported, stack, 1), NOT_PERMITTED);

    OK(doca_mmap_export_rdma(map, dev, &desc, &length));
    struct doca_mmap *of_descriptor = make_map(dev, (void *)desc, length, REMOTE_ALL);
    OK(doca_mmap_destroy(import_map(dev, of_descriptor)));
    OK(doca_mmap_stop(of_descriptor));
    struct doca_mmap *none;
    GIVES(doca_mmap_create_from_export(NULL, desc, length - 1, dev, &none), INVALID_VALUE);
    memcpy(stack, desc, length);
    stack[20] ^= 1;
    GIVES(doca_mmap_create_from_export(NULL, stack, length, dev, &none), INVALID_VALUE);

    OK(doca_mmap_stop(imported));
    free(heap);
    struct doca_mmap *all[] = {closed, of_descriptor, imported, map};
    for (size_t i = 0; i < 4; i++)
        OK(doca_mmap_destroy(all[i]));
    OK(doca_dev_close(dev));
}

TEST(buffers_stay_inside_and_are_counted)
{
    struct doca_dev *dev = open_device();
    char bytes[64];
    struct doca_mmap *map = make_map(dev, bytes, 32, REMOTE_ALL);
    struct doca_buf_inventory *inventory;
    struct doca_buf *first, *second, *third;
    OK(doca_buf_inventory_create(2, &inventory));
    GIVES(doca_buf_inventory_buf_get_by_addr(inventory, map, bytes, 8, &first), BAD_STATE);
    OK(doca_buf_inventory_start(inventory));
    GIVES(doca_buf_inventory_buf_get_by_addr(inventory, map, bytes + 1, 32, &first), INVALID_VALUE);
    GIVES(doca_buf_inventory_buf_get_by_addr(inventory, map, bytes + 1, SIZE_MAX, &first),
          INVALID_VALUE);
    OK(doca_buf_inventory_buf_get_by_args(inventory, map, bytes, 16, bytes + 4, 2, &first));
    OK(doca_buf_inventory_buf_dup(inventory, first, &second));
    GIVES(doca_buf_inventory_buf_get_by_data(inventory, map, bytes, 8, &third), NO_MEMORY);
    GIVES(doca_buf_set_data_len(second, 13), INVALID_VALUE);
    void *data;
    size_t length;
    OK(doca_buf_get_data(second, &data));
    OK(doca_buf_get_data_len(second, &length));
    assert_true(data == bytes + 4 && length == 2);

    uint16_t before;
    OK(doca_buf_chain_list(first, second));
    GIVES(doca_buf_chain_list(second, first), NOT_PERMITTED);
    GIVES(doca_buf_dec_refcount(second, NULL), NOT_PERMITTED);
    OK(doca_buf_inc_refcount(first, NULL));
    OK(doca_buf_dec_refcount(first, &before));
    assert_int_equal(before, 2);
    GIVES(doca_mmap_destroy(map), NOT_PERMITTED);
    GIVES(doca_buf_inventory_destroy(inventory), IN_USE);
    OK(doca_buf_dec_refcount(first, NULL));
    GIVES(doca_buf_dec_refcount(first, NULL), BAD_STATE);
    OK(doca_buf_inventory_destroy(inventory));
    OK(doca_mmap_destroy(map));
    OK(doca_dev_close(dev));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_have_names_and_the_first_is_kept),
        cmocka_unit_test(log_lines_go_by_level),
        cmocka_unit_test(options_are_whole_words),
        cmocka_unit_test(options_come_from_json_too),
        cmocka_unit_test(an_option_repeats_and_validation_comes_last),
        cmocka_unit_test(bad_command_lines_say_why),
        cmocka_unit_test(loopback_is_the_first_device),
        cmocka_unit_test(maps_take_any_memory_and_stop_when_exported),
        cmocka_unit_test(buffers_stay_inside_and_are_counted)};
    return RUN_TESTS(tests);
}
