#include "perf/tool.h"

bool report_write(const options_t *options, const json_t *results)
{
    (void)results;
    return complain("cannot write %s: --report is not built yet", options->report);
}
