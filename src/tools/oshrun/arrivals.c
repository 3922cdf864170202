#include "tools/oshrun/arrivals.h"

#include "util/error.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

int pash_machine_number(void)
{
    FILE *const file = fopen("/proc/sys/kernel/random/boot_id", "re");
    char digits[8] = "";

    if (!file)
        return 0;
    const int number = fgets(digits, sizeof digits, file) ? (int)strtol(digits, NULL, 16) : 0;
    (void)fclose(file);
    return number;
}

void pash_arrivals_init(struct pash_arrivals *arrivals, const struct pash_placement *placement,
                        int block)
{
    *arrivals = (struct pash_arrivals){placement, block, pash_machine_number(),
                                       pash_calloc((size_t)placement->size, sizeof(char *))};
}

void pash_arrivals_free(struct pash_arrivals *arrivals)
{
    for (int i = 0; i < arrivals->placement->size; i++)
        free(arrivals->seen[i]);
    free(arrivals->seen);
}

/* Either may have the domain that the other lacks. */
static bool are_alike(const char *one, const char *other)
{
    const size_t length = pash_min(strlen(one), strlen(other));
    return strncasecmp(one, other, length) == 0 && strchr(".", one[length]) &&
           strchr(".", other[length]);
}

static bool is_called(const struct pash_host *host, const char *name)
{
    return are_alike(pash_host_without_user(host->name), name) ||
           (host->canonical && are_alike(host->canonical, name));
}

static bool is_another_host(const struct pash_arrivals *arrivals, const struct pash_host *planned,
                            const struct pash_event *event)
{
    const struct pash_hosts *const hosts = &arrivals->placement->hosts;
    const bool is_here =
        event->value == arrivals->machine && strcmp(event->host, pash_host_name()) == 0;

    if (pash_host_is_local(pash_host_without_user(planned->name)))
        return !is_here;
    /* Behind NAT, an address that is not ours may still lead here. */
    if (is_here)
        return planned->canonical && (!pash_host_is_address(planned->name) ||
                                      pash_hosts_find(hosts, pash_host_name()) >= 0);
    if (is_called(planned, event->host))
        return false;
    for (size_t i = 0; i < hosts->count; i++)
        if (is_called(&hosts->items[i], event->host) && !pash_host_is_local(hosts->items[i].name))
            return true;
    return false;
}

bool pash_arrivals_check(struct pash_arrivals *arrivals, const struct pash_event *event,
                         struct pash_problem *problem)
{
    const struct pash_placement *const placement = arrivals->placement;
    const int rank = event->rank;

    if (rank < 0 || rank >= placement->size || (!placement->host_of_rank && !arrivals->block))
        return true;
    const int group =
        placement->host_of_rank ? placement->host_of_rank[rank] : rank / arrivals->block;
    char **const seen = &arrivals->seen[group];
    if (*seen && strcmp(*seen, event->host) != 0)
        return PASH_REFUSE(problem, "PE %d on %s, apart from a PE on %s that should share its host",
                           rank, event->host, *seen);
    if (!*seen)
        *seen = pash_format("%s", event->host);
    return !placement->host_of_rank ||
           !is_another_host(arrivals, &placement->hosts.items[group], event) ||
           PASH_REFUSE(problem, "PE %d on %s, not on %s", rank, event->host,
                       placement->hosts.items[group].name);
}
