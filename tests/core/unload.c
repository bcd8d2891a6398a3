/* Loads the library that its argument names, starts a worker, and unloads the library under it. */
#include <dlfcn.h>
#include <sidewire/sidewire.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static sw_worker_t *worker;
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    __typeof__(sw_worker_create) *create = library ? dlsym(library, "sw_worker_create") : NULL;
    if (!create || create(NULL, &worker) != SW_OK || dlclose(library) != 0)
        return 1;
    usleep(150000); /* for its threads to wake */
    puts(dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) ? "still loaded" : "unloaded");
    return 0;
}
