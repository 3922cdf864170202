#include "diag/pe_list.h"

#include "core/job/directory.h"
#include "core/job/job.h"

#include <stdio.h>
#include <string.h>

enum { RUN_SIZE = sizeof "2147483647-2147483647" };

static const char *open_run(const struct pash_pe_list *list, char text[RUN_SIZE])
{
    if (list->first == list->last)
        (void)snprintf(text, RUN_SIZE, "%u", (unsigned)list->first);
    else
        (void)snprintf(text, RUN_SIZE, "%u-%u", (unsigned)list->first, (unsigned)list->last);
    return text;
}

static bool is_full(const struct pash_pe_list *list)
{
    return strlen(list->runs) + RUN_SIZE + 1 > sizeof list->runs;
}

void pash_pe_list_add(struct pash_pe_list *list, int pe)
{
    char run[RUN_SIZE];

    if (list->count > 0 && pe == list->last)
        return;
    if (list->count == 0 || pe != list->last + 1) {
        const size_t used = strlen(list->runs);
        if (list->count > 0 && !is_full(list))
            (void)snprintf(list->runs + used, sizeof list->runs - used, "%s,", open_run(list, run));
        list->first = pe;
    }
    list->last = pe;
    list->count++;
}

const char *pash_pe_list_text(struct pash_pe_list *list)
{
    char run[RUN_SIZE];

    if (list->count == 1)
        (void)snprintf(list->text, sizeof list->text, "PE %d on %s", list->last,
                       pash_host_name_of(list->last));
    else if (is_full(list))
        (void)snprintf(list->text, sizeof list->text, "PEs %s... (%d in all)", list->runs,
                       list->count);
    else
        (void)snprintf(list->text, sizeof list->text, "PEs %s%s", list->runs, open_run(list, run));
    return list->text;
}
