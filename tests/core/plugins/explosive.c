/* A plugin file that crashes as it loads. */
#include <stdlib.h>

__attribute__((constructor)) static void explode(void)
{
    abort();
}
