#include "withdraw.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    const function_t *functions;
    size_t count;
} list_t;

/* As the loader has left that page of the object, or zero if it lies outside. */
static int protection_of(const struct dl_phdr_info *object, uintptr_t address, uintptr_t page_size)
{
    int protection = 0;
    bool sealed = false;
    for (unsigned i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        uintptr_t end = start + part->p_memsz;
        if (part->p_type == PT_LOAD && address >= start && address < end)
            protection = PROT_READ | (part->p_flags & PF_W ? PROT_WRITE : 0) |
                         (part->p_flags & PF_X ? PROT_EXEC : 0);
        if (part->p_type == PT_GNU_RELRO)
            sealed = address >= start && address < (end & -page_size);
    }
    return sealed ? PROT_READ : protection;
}

static void clear_word(const struct dl_phdr_info *object, void *word)
{
    uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    void *page = (void *)((uintptr_t)word & -page_size);
    int protection = protection_of(object, (uintptr_t)word, page_size);
    if (protection && mprotect(page, page_size, protection | PROT_WRITE) == 0) {
        memset(word, 0, sizeof(uintptr_t));
        mprotect(page, page_size, protection);
    }
}

static uintptr_t dynamic_value(const struct dl_phdr_info *object, ElfW(Sxword) tag)
{
    for (unsigned i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Dyn) *entry = (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
        for (; object->dlpi_phdr[i].p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
    }
    return 0;
}

static int clear_references(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    const list_t *list = context;
    const ElfW(Rela) *relocations = (const void *)dynamic_value(object, DT_RELA);
    size_t count = dynamic_value(object, DT_RELASZ) / sizeof *relocations;
    for (size_t at = dynamic_value(object, DT_RELACOUNT); relocations && at < count; at++) {
        function_t *reference = (function_t *)(object->dlpi_addr + relocations[at].r_offset);
        if (ELF64_R_SYM(relocations[at].r_info) == 0 || (uintptr_t)reference % sizeof *reference)
            continue;
        for (size_t i = 0; i < list->count; i++)
            if (*reference == list->functions[i])
                clear_word(object, reference);
    }
    return 0;
}

static int clear_own_word(struct dl_phdr_info *object, size_t size, void *word)
{
    (void)size;
    clear_word(object, word);
    return 0;
}

void withdraw_functions(const function_t *functions, size_t count)
{
    if (count > 0)
        dl_iterate_phdr(clear_references, &(list_t){functions, count});
    /* For what is loaded later: the loader passes over a symbol of no value. Each has two names. */
    for (size_t i = 0; i < 2 * count; i++) {
        Dl_info info;
        ElfW(Sym) *symbol = NULL;
        if (dladdr1((void *)functions[i / 2], &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
            info.dli_saddr == (void *)functions[i / 2])
            dl_iterate_phdr(clear_own_word, &symbol->st_value);
    }
}
