/* The service's command line, which is also that of `sidewire serve`. */
#include "base/error.h"
#include "base/process.h"
#include "base/system.h"
#include "service/service.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: sidewire serve [OPTION...]\n"
    "Runs a service that this user's programs share, until SIGINT or SIGTERM.\n\n"
    "  --name NAME         what programs put in SIDEWIRE_SERVICE (\"default\")\n"
    "  --cpus LIST         the CPUs that workers may use, such as 0-3,8 (all of this process's)\n"
    "  --max-workers N     how many workers may run at once (256)\n"
    "  --plugin-path DIRS  where else to look for plugins, joined by ':' ($SIDEWIRE_PLUGIN_PATH)\n"
    "  --listen ADDRESS    also serve other hosts, at HOST:PORT, HOST (port 7457) or :PORT\n"
    "  --key-file FILE     the key that they must hold, from `sidewire key` ($SIDEWIRE_KEY_FILE)\n"
    "  --allow-env NAMES   more variables that they may set for a worker, joined by ','\n";

static sw_status_t take_cpus(sw_server_t *server, const char *list, bool exactly)
{
    cpu_set_t asked;
    if (list && sw_cpus_parse(list, &asked) != SW_OK)
        return SW_ERR_INVALID;
    /* The kernel leaves out CPUs that do not exist or that the cgroup forbids. */
    bool moved = !list || sched_setaffinity(0, sizeof asked, &asked) == 0;
    if (sched_getaffinity(0, sizeof server->cpus, &server->cpus) != 0)
        return sw_fail_errno("cannot read this process's CPUs");
    if (!moved || (exactly && !CPU_EQUAL(&asked, &server->cpus)))
        return sw_fail(SW_ERR_INVALID, "CPUs %s are not all available on this machine", list);
    return SW_OK;
}

static sw_status_t configure(sw_server_t *server, int argc, char **argv, bool *help)
{
    static const struct option options[] = {{"name", required_argument, NULL, 'n'},
                                            {"cpus", required_argument, NULL, 'c'},
                                            {"max-workers", required_argument, NULL, 'm'},
                                            {"plugin-path", required_argument, NULL, 'p'},
                                            {"listen", required_argument, NULL, 'l'},
                                            {"key-file", required_argument, NULL, 'k'},
                                            {"allow-env", required_argument, NULL, 'e'},
                                            {"job-cpus", required_argument, NULL, 'J'},
                                            {"private", no_argument, NULL, 'P'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *cpus = NULL;
    const char *job_cpus = NULL;
    const char *key_file = NULL;
    const char *plugin_path = sw_env("SIDEWIRE_PLUGIN_PATH");
    sw_status_t status = SW_OK;
    opterr = 0;
    for (int option;
         status == SW_OK && (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'n')
            status = sw_name_check("service", server->name = optarg);
        else if (option == 'c')
            cpus = optarg;
        else if (option == 'J') /* a launcher's, of which the rank's cgroup may forbid some */
            job_cpus = optarg;
        else if (option == 'm')
            status =
                sw_parse_number("--max-workers", optarg, 1, SW_MAX_WORKERS, &server->max_workers);
        else if (option == 'p')
            plugin_path = optarg;
        else if (option == 'l')
            server->address = optarg;
        else if (option == 'k')
            key_file = optarg;
        else if (option == 'e')
            server->allowed_env = optarg;
        else if (option == 'P')
            server->name = NULL;
        else if (option == 'h')
            *help = true;
        else
            status = sw_fail(SW_ERR_INVALID, "%s %s (see --help)", argv[optind - 1],
                             option == ':' ? "needs a value" : "is not an option");
    }
    if (status == SW_OK && optind < argc)
        status = sw_fail(SW_ERR_INVALID, "unexpected argument %s (see --help)", argv[optind]);
    if (status == SW_OK && !server->address && (key_file || server->allowed_env))
        status = sw_fail(SW_ERR_INVALID, "--key-file and --allow-env go with --listen");
    if (status == SW_OK && server->address)
        status = sw_key_load(key_file, &server->key);
    if (status == SW_OK)
        status = take_cpus(server, cpus ? cpus : job_cpus, cpus != NULL);
    return status == SW_OK ? sw_plugin_path(plugin_path, &server->plugin_path) : status;
}

/* A private service has no terminal of its own, so its failure answers the program's first request.
 */
static void report_to_program(sw_status_t status)
{
    sw_message_t reply = {0};
    sw_reply_end(&reply, status);
    sw_message_t request = {0};
    sw_message_receive(SW_HELPER_FD, &request, sw_deadline_ms(1000));
    sw_message_send(SW_HELPER_FD, &reply, 0);
    sw_message_free(&request);
    sw_message_free(&reply);
}

int sw_private_service_main(int argc, char **argv)
{
    static sw_server_t server; /* too large for a small `ulimit -s` */
    server.name = "default";
    server.max_workers = SW_DEFAULT_WORKERS;
    bool help = false;
    if (argc > 1 && strcmp(argv[1], "--private") == 0)
        sw_helper_begin();
    else
        sw_helper_prepare();
    sw_status_t status = configure(&server, argc, argv, &help);
    if (status == SW_OK && help)
        fputs(usage, stdout);
    else if (status == SW_OK)
        status = sw_server_run(&server);
    free(server.plugin_path);

    if (status != SW_OK && server.name)
        fprintf(stderr, "sidewire serve: %s\n", sw_error());
    else if (status != SW_OK)
        report_to_program(status);
    return status == SW_OK ? 0 : 1;
}
