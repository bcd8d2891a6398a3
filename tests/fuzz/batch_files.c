/* The batch files of `sidewire perf`: one, or two that multiply. */
#include "perf/tool.h"
#include "rig/input.h"

enum { BETWEEN_FILES = 1 };

__attribute__((constructor)) static void add_tests(void)
{
    static const perf_test_t tests[] = {{.name = "tag_bw", .flags = PERF_STREAM},
                                        {.name = "word", .flags = PERF_WORD | PERF_NO_GPU},
                                        {.name = "small", .max_size = 4096}};
    for (size_t i = 0; i < sw_count(tests); i++)
        perf_add(&tests[i]);
}

void fuzz(void)
{
    const char *argv[8] = {"perf", "-t", "tag_bw"};
    int argc = 3;
    do {
        size_t length;
        char *text = take_text(BETWEEN_FILES, &length);
        argv[argc++] = "-b";
        argv[argc++] = as_file(text, length);
        free(text);
    } while (input_is_left() && argc < 7);

    static options_t options;
    require(options_parse(&options, argc, (char **)argv));
    if (cases_collect(&options)) {
        require(options.case_count > 0);
        for (const case_t *one = options.cases; one < options.cases + options.case_count; one++)
            require(settings_check(&one->settings) && *one->labels[options.batch_count - 1]);
    } else {
        require(strstr(complaint(), "/proc/self/fd/"));
    }
    cases_free(&options);
}
