/* The command-line parser. */
#include "common/error.h"
#include "common/text.h"

#include "base/util.h"

#include <doca_argp.h>
#include <doca_version.h>
#include <errno.h>
#include <json.h>
#include <limits.h>
#include <stdarg.h>

typedef struct doca_argp_param {
    struct doca_argp_param *next;
    char *short_name, *long_name, *arguments, *description;
    doca_argp_param_cb_t callback;
    enum doca_argp_type type;
    bool mandatory, multiple, given;
} param_t;

typedef union {
    int integer;
    bool boolean;
    double real;
} value_t;

static struct {
    bool ready, in_file;
    char *program;
    void *config;
    param_t *params;
    doca_argp_param_cb_t version;
    doca_argp_validation_cb_t validation;
} parser;

/* ---- Describing options ------------------------------------------------------------------- */

doca_error_t doca_argp_param_create(param_t **param)
{
    if (!param)
        return DOCA_ERROR_INVALID_VALUE;
    *param = calloc(1, sizeof **param);
    return *param ? DOCA_SUCCESS : DOCA_ERROR_NO_MEMORY;
}

static void destroy_param(param_t *param)
{
    free(param->short_name);
    free(param->long_name);
    free(param->arguments);
    free(param->description);
    free(param);
}

#define TEXT_SETTER(field)                                                                         \
    void doca_argp_param_set_##field(param_t *param, const char *text)                             \
    {                                                                                              \
        if (param) {                                                                               \
            free(param->field);                                                                    \
            param->field = text ? strdup(text) : NULL;                                             \
        }                                                                                          \
    }

TEXT_SETTER(short_name)
TEXT_SETTER(long_name)
TEXT_SETTER(arguments)
TEXT_SETTER(description)

void doca_argp_param_set_callback(param_t *param, doca_argp_param_cb_t callback)
{
    if (param)
        param->callback = callback;
}

void doca_argp_param_set_type(param_t *param, enum doca_argp_type type)
{
    if (param)
        param->type = type;
}

void doca_argp_param_set_mandatory(param_t *param)
{
    if (param)
        param->mandatory = true;
}

void doca_argp_param_set_multiplicity(param_t *param)
{
    if (param)
        param->multiple = true;
}

static param_t *find(bool is_long, const char *name, size_t length)
{
    for (param_t *param = parser.params; param; param = param->next) {
        const char *own = is_long ? param->long_name : param->short_name;
        if (own && strlen(own) == length && strncmp(own, name, length) == 0)
            return param;
    }
    return NULL;
}

static const char *name_of(const param_t *param)
{
    return param->long_name ? param->long_name : param->short_name;
}

static doca_error_t check_param(const param_t *param)
{
    if (!parser.ready)
        return sd_fail(DOCA_ERROR_BAD_STATE, "doca_argp_init() has not been called");
    if (param->type == DOCA_ARGP_TYPE_DEVICE || param->type == DOCA_ARGP_TYPE_DEVICE_REP)
        return sd_fail(DOCA_ERROR_NOT_SUPPORTED, "options of a device type are not supported");
    if (!name_of(param) || !param->callback || param->type == DOCA_ARGP_TYPE_UNKNOWN ||
        param->type > DOCA_ARGP_TYPE_DOUBLE)
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "an option needs a name, a type and a callback");
    if ((param->long_name && find(true, param->long_name, strlen(param->long_name))) ||
        (param->short_name && find(false, param->short_name, strlen(param->short_name))))
        return sd_fail(DOCA_ERROR_INITIALIZATION, "a name of option %s is taken", name_of(param));
    return DOCA_SUCCESS;
}

doca_error_t doca_argp_register_param(param_t *param)
{
    if (!param)
        return DOCA_ERROR_INVALID_VALUE;
    doca_error_t error = check_param(param);
    if (error) {
        destroy_param(param);
        return error;
    }
    param_t **last = &parser.params;
    while (*last)
        last = &(*last)->next;
    *last = param;
    return DOCA_SUCCESS;
}

doca_error_t doca_argp_register_version_callback(doca_argp_param_cb_t callback)
{
    parser.version = callback;
    return callback ? DOCA_SUCCESS : DOCA_ERROR_INVALID_VALUE;
}

doca_error_t doca_argp_register_validation_callback(doca_argp_validation_cb_t callback)
{
    parser.validation = callback;
    return callback ? DOCA_SUCCESS : DOCA_ERROR_INVALID_VALUE;
}

void doca_argp_usage(void)
{
    printf("Usage: %s [OPTION...]\n\n",
           parser.program ? parser.program : program_invocation_short_name);
    for (const param_t *param = parser.params; param; param = param->next) {
        int width = printf("  ");
        if (param->short_name)
            width += printf("-%s%s", param->short_name, param->long_name ? ", " : "");
        if (param->long_name)
            width += printf("--%s", param->long_name);
        if (param->type != DOCA_ARGP_TYPE_BOOLEAN)
            width += printf(" %s", param->arguments ? param->arguments : "VALUE");
        printf("%*s  %s%s\n", width < 36 ? 36 - width : 0, "",
               param->description ? param->description : "",
               param->mandatory ? " (mandatory)" : "");
    }
    fflush(stdout);
}

/* ---- Parsing ------------------------------------------------------------------------------ */

__attribute__((format(printf, 1, 2))) static doca_error_t refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    doca_argp_usage();
    return DOCA_ERROR_INVALID_VALUE;
}

/* The callback may destroy the parser, and `param` with it. */
static doca_error_t deliver(param_t *param, void *value)
{
    param->given = true;
    return param->callback(value, parser.config);
}

static doca_error_t take_text(param_t *param, char *text)
{
    if (param->type == DOCA_ARGP_TYPE_STRING)
        return deliver(param, text);
    value_t value;
    char *end;
    bool fits = true;
    errno = 0;
    if (param->type == DOCA_ARGP_TYPE_INT) {
        long number = strtol(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
        fits = number >= INT_MIN && number <= INT_MAX;
        value.integer = (int)number;
    } else {
        value.real = strtod(text, &end);
    }
    if (errno || !fits || end == text || *end)
        return refuse("Option %s takes a number in range, not \"%s\"", name_of(param), text);
    return deliver(param, &value);
}

static doca_error_t take_json(param_t *param, json_object *json)
{
    json_type type = json_object_get_type(json);
    int64_t number = json_object_get_int64(json);
    if (param->type == DOCA_ARGP_TYPE_STRING && type == json_type_string &&
        strlen(json_object_get_string(json)) == (size_t)json_object_get_string_len(json))
        return deliver(param, (void *)json_object_get_string(json));
    if (param->type == DOCA_ARGP_TYPE_INT && type == json_type_int && number == (int)number)
        return deliver(param, &(value_t){.integer = (int)number});
    if (param->type == DOCA_ARGP_TYPE_DOUBLE && (type == json_type_int || type == json_type_double))
        return deliver(param, &(value_t){.real = json_object_get_double(json)});
    /* Callbacks tend to take being called for "true". */
    if (param->type == DOCA_ARGP_TYPE_BOOLEAN && type == json_type_boolean)
        return number ? deliver(param, &(value_t){.boolean = true}) : DOCA_SUCCESS;
    if (!param->multiple || type != json_type_array)
        return refuse("The JSON value of %s has the wrong type or is out of range", name_of(param));
    doca_error_t error = DOCA_SUCCESS;
    for (size_t i = 0; !error && parser.ready && i < json_object_array_length(json); i++)
        error = take_json(param, json_object_array_get_idx(json, i));
    return error;
}

/* Options stand at the top, or in sections such as "doca_program_flags". */
static doca_error_t take_object(json_object *object, bool top)
{
    json_object_iter entry;
    json_object_object_foreachC(object, entry)
    {
        param_t *param = find(true, entry.key, strlen(entry.key));
        doca_error_t error = param ? take_json(param, entry.val)
                             : top && json_object_is_type(entry.val, json_type_object)
                                 ? take_object(entry.val, false)
                                 : refuse("The JSON file has an unknown option \"%s\"", entry.key);
        if (error || !parser.ready)
            return error;
    }
    return DOCA_SUCCESS;
}

/* `text` has a zero byte after its `length`, which tells the library that nothing follows. */
static doca_error_t take_file(const char *path, const char *text, size_t length)
{
    if (strlen(text) != length)
        return refuse("%s holds zero bytes: save it as UTF-8 text, not as UTF-16", path);
    json_tokener *tokener = json_tokener_new();
    if (!tokener)
        return DOCA_ERROR_NO_MEMORY;
    json_tokener_set_flags(tokener, JSON_TOKENER_VALIDATE_UTF8);
    json_object *root = json_tokener_parse_ex(tokener, text, (int)length + 1);
    enum json_tokener_error problem = json_tokener_get_error(tokener);
    size_t end = sw_min(json_tokener_get_parse_end(tokener), length), line = 1;
    json_tokener_free(tokener);
    for (size_t i = 0; i < end; i++)
        line += text[i] == '\n';

    parser.in_file = true;
    doca_error_t error = problem
                             ? refuse("%s:%zu: %s", path, line, json_tokener_error_desc(problem))
                         : end < length ? refuse("%s:%zu: text follows the JSON object", path, line)
                         : !json_object_is_type(root, json_type_object)
                             ? refuse("%s does not hold a JSON object", path)
                             : take_object(root, true);
    parser.in_file = false;
    json_object_put(root);
    return error;
}

static doca_error_t on_json(void *path, void *config)
{
    enum { MAX_BYTES = 1 << 20 };
    (void)config;
    if (parser.in_file)
        return refuse("A JSON file cannot name another");
    char *text = calloc(1, MAX_BYTES + 1);
    if (!text)
        return DOCA_ERROR_NO_MEMORY;
    FILE *file = sd_text_open(path);
    size_t length = file ? fread(text, 1, MAX_BYTES + 1, file) : 0;
    doca_error_t error = !file || ferror(file) ? refuse("Cannot read %s: %m", (char *)path)
                         : length > MAX_BYTES  ? refuse("%s is longer than 1 MiB", (char *)path)
                                               : take_file(path, text, length);
    if (file)
        fclose(file);
    free(text);
    return error;
}

static doca_error_t take_option(int argc, char **argv, int *at)
{
    char *word = argv[*at];
    bool is_long = strncmp(word, "--", 2) == 0;
    char *equals = is_long ? strchr(word, '=') : NULL;
    char *name = word + 1 + is_long;
    param_t *param =
        *word != '-' ? NULL : find(is_long, name, equals ? (size_t)(equals - name) : strlen(name));
    if (!param)
        return refuse("\"%s\" is not an option", word);
    if (param->type == DOCA_ARGP_TYPE_BOOLEAN)
        return equals ? refuse("Option %s takes no value", name_of(param))
                      : deliver(param, &(value_t){.boolean = true});
    if (!equals && ++*at == argc)
        return refuse("Option %s needs a value", name_of(param));
    return take_text(param, equals ? equals + 1 : argv[*at]);
}

doca_error_t doca_argp_start(int argc, char **argv)
{
    if (argc < 1 || !argv)
        return DOCA_ERROR_INVALID_VALUE;
    if (!parser.ready)
        return sd_fail(DOCA_ERROR_BAD_STATE, "doca_argp_init() has not been called");
    for (int at = 1; at < argc && parser.ready; at++) {
        doca_error_t error = take_option(argc, argv, &at);
        if (error)
            return error;
    }
    for (const param_t *param = parser.params; param; param = param->next)
        if (param->mandatory && !param->given)
            return refuse("Option %s is mandatory", name_of(param));
    return parser.validation ? parser.validation(parser.config) : DOCA_SUCCESS;
}

/* ---- The built-in options ----------------------------------------------------------------- */

static doca_error_t on_help(void *value, void *config)
{
    (void)value, (void)config;
    doca_argp_usage();
    doca_argp_destroy();
    exit(0);
}

static doca_error_t on_version(void *value, void *config)
{
    if (parser.version)
        return parser.version(value, config);
    printf("DOCA interface %s, on Sidewire %s\n", doca_version_runtime(), sw_version());
    doca_argp_destroy();
    exit(0);
}

static doca_error_t set_level(bool library, int level)
{
    if (level < DOCA_LOG_LEVEL_DISABLE || level > DOCA_LOG_LEVEL_TRACE)
        return refuse("A log level is 10 to 70, not %d", level);
    sd_log_set_level(library, (uint32_t)level);
    return DOCA_SUCCESS;
}

static doca_error_t on_level(void *value, void *config)
{
    (void)config;
    return set_level(false, *(int *)value);
}

static doca_error_t on_library_level(void *value, void *config)
{
    (void)config;
    return set_level(true, *(int *)value);
}

doca_error_t doca_argp_init(const char *program, void *config)
{
    static const struct builtin {
        const char *short_name, *long_name, *arguments, *description;
        doca_argp_param_cb_t callback;
        enum doca_argp_type type;
    } builtins[] = {
        {"h", "help", NULL, "Print this help", on_help, DOCA_ARGP_TYPE_BOOLEAN},
        {"v", "version", NULL, "Print the version", on_version, DOCA_ARGP_TYPE_BOOLEAN},
        {"l", "log-level", "N", "The program's: 10 none, 30 errors, 50 information, 70 all",
         on_level, DOCA_ARGP_TYPE_INT},
        {NULL, "sdk-log-level", "N", "The library's", on_library_level, DOCA_ARGP_TYPE_INT},
        {"j", "json", "FILE", "Read options from a file", on_json, DOCA_ARGP_TYPE_STRING}};
    if (parser.ready)
        return sd_fail(DOCA_ERROR_BAD_STATE, "doca_argp_init() has already been called");
    parser.ready = true;
    parser.config = config;
    parser.program = program ? strdup(program) : NULL;
    for (const struct builtin *builtin = builtins; builtin < builtins + sw_count(builtins);
         builtin++) {
        param_t *param = NULL;
        doca_argp_param_create(&param);
        doca_argp_param_set_short_name(param, builtin->short_name);
        doca_argp_param_set_long_name(param, builtin->long_name);
        doca_argp_param_set_arguments(param, builtin->arguments);
        doca_argp_param_set_description(param, builtin->description);
        doca_argp_param_set_callback(param, builtin->callback);
        doca_argp_param_set_type(param, builtin->type);
        if (doca_argp_register_param(param) != DOCA_SUCCESS) {
            doca_argp_destroy();
            return DOCA_ERROR_NO_MEMORY;
        }
    }
    return DOCA_SUCCESS;
}

doca_error_t doca_argp_destroy(void)
{
    for (param_t *param = parser.params, *next; param; param = next) {
        next = param->next;
        destroy_param(param);
    }
    free(parser.program);
    memset(&parser, 0, sizeof parser);
    return DOCA_SUCCESS;
}
