/* The process's one command-line parser. Built in: -h, -v, -l, --sdk-log-level and -j FILE. */
#ifndef DOCA_ARGP_H
#define DOCA_ARGP_H

#include <doca_compat.h>

DOCA_BEGIN_DECLS

struct doca_argp_param;

enum doca_argp_type {
    DOCA_ARGP_TYPE_UNKNOWN,
    DOCA_ARGP_TYPE_STRING,
    DOCA_ARGP_TYPE_INT,
    DOCA_ARGP_TYPE_BOOLEAN,
    DOCA_ARGP_TYPE_DEVICE, /* these two are refused when registered */
    DOCA_ARGP_TYPE_DEVICE_REP,
    DOCA_ARGP_TYPE_DOUBLE
};

/** `value` is the string itself, or points to an int, a bool or a double, during the call only. */
typedef doca_error_t (*doca_argp_param_cb_t)(void *value, void *config);

typedef doca_error_t (*doca_argp_validation_cb_t)(void *config);

doca_error_t doca_argp_init(const char *program, void *config);

/** The setters copy their strings. A short name may have several letters. */
doca_error_t doca_argp_param_create(struct doca_argp_param **param);
void doca_argp_param_set_short_name(struct doca_argp_param *param, const char *name);
void doca_argp_param_set_long_name(struct doca_argp_param *param, const char *name);
void doca_argp_param_set_arguments(struct doca_argp_param *param, const char *arguments);
void doca_argp_param_set_description(struct doca_argp_param *param, const char *description);
void doca_argp_param_set_callback(struct doca_argp_param *param, doca_argp_param_cb_t callback);
void doca_argp_param_set_type(struct doca_argp_param *param, enum doca_argp_type type);
void doca_argp_param_set_mandatory(struct doca_argp_param *param);

/** Lets a JSON file give an array of values. On the command line, any option may be repeated. */
void doca_argp_param_set_multiplicity(struct doca_argp_param *param);

/** Takes `param` over, even when it fails. */
doca_error_t doca_argp_register_param(struct doca_argp_param *param);
doca_error_t doca_argp_register_version_callback(doca_argp_param_cb_t callback);

/** The callback runs last in doca_argp_start(), which returns its result. */
doca_error_t doca_argp_register_validation_callback(doca_argp_validation_cb_t callback);

/** Runs the callbacks of the options given, in their order. Exits after -h or -v. */
doca_error_t doca_argp_start(int argc, char **argv);

/** May be called from a callback, which ends the parsing. */
doca_error_t doca_argp_destroy(void);
void doca_argp_usage(void);

DOCA_END_DECLS

#endif
