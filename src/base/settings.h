/* What users write: option structs, environment variables, names and CPU lists. */
#ifndef SW_BASE_SETTINGS_H
#define SW_BASE_SETTINGS_H

#include <pthread.h>
#include <sched.h>
#include <sidewire/sidewire.h>

#define SW_NAME_MAX 48
#define SW_CPU_LIST_MAX 4096

/* Copies a size-led struct of any release into ours, which holds the defaults' zeros first. */
sw_status_t sw_options_read(void *ours, size_t size, const void *theirs, const char *type);

/* Fills as much of a caller's size-led struct as it has. */
sw_status_t sw_info_write(void *theirs, const void *ours, size_t size, const char *type);

/* NULL when unset or empty. */
const char *sw_env(const char *name);

sw_status_t sw_parse_number(const char *what, const char *text, uint64_t least, uint64_t most,
                            uint64_t *value);

/* These two leave `*value` alone when the variable is unset. A choice is its index in `words`. */
sw_status_t sw_env_number(const char *name, uint64_t least, uint64_t most, uint64_t *value);
sw_status_t sw_env_choice(const char *name, const char *const *words, unsigned *value);

/* Names of plugins and services become parts of paths, so they may hold nothing but a word. */
sw_status_t sw_name_check(const char *what, const char *name);

/* Takes the next directory off a list joined by ':'. False at the end. */
bool sw_path_next(const char **rest, char *directory, size_t capacity);

sw_status_t sw_cpus_parse(const char *list, cpu_set_t *set);
void sw_cpus_format(const cpu_set_t *set, char list[SW_CPU_LIST_MAX]);

/* Fails unless the thread gets exactly the CPUs of this list. */
sw_status_t sw_thread_move(pthread_t thread, const char *list);

#endif
