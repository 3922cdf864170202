#include "tools/oshrun/cpu_list.h"

#include "tools/oshrun/words.h"
#include "util/error.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CPUS = 1 << 16 };

hwloc_bitmap_t pash_cpus_new(void)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    if (!cpus)
        pash_fatal_errno("choose a PE's CPUs", ENOMEM);
    return cpus;
}

void pash_cpus_add(hwloc_bitmap_t cpus, hwloc_const_bitmap_t more)
{
    if (hwloc_bitmap_or(cpus, cpus, more) != 0)
        pash_fatal_errno("choose a PE's CPUs", ENOMEM);
}

void pash_cpus_limit(hwloc_bitmap_t cpus, hwloc_const_bitmap_t limit)
{
    if (hwloc_bitmap_and(cpus, cpus, limit) != 0)
        pash_fatal_errno("choose a PE's CPUs", ENOMEM);
}

hwloc_const_bitmap_t pash_cpus_all(void)
{
    return hwloc_topology_get_topology_cpuset(pash_topology());
}

int pash_cpus_count(hwloc_const_bitmap_t within, const char *type)
{
    int count = 0;

    for (hwloc_obj_t object = pash_topology_object(type, 0); object; object = object->next_cousin)
        count += hwloc_bitmap_intersects(object->cpuset, within);
    return count;
}

hwloc_obj_t pash_cpus_object(hwloc_const_bitmap_t within, const char *type, int index)
{
    hwloc_obj_t object = pash_topology_object(type, 0);

    while (object && (!hwloc_bitmap_intersects(object->cpuset, within) || index-- > 0))
        object = object->next_cousin;
    return object;
}

static bool take_sign(const char **at, char sign)
{
    *at += strspn(*at, " ");
    const bool found = **at == sign;
    *at += found;
    return found;
}

static bool take_number(const char **at, int *number)
{
    char *end = NULL;

    *at += strspn(*at, " ");
    if (!isdigit((unsigned char)**at))
        return false;
    const long value = strtol(*at, &end, 10);
    *at = end;
    *number = value < MOST_CPUS ? (int)value : -1;
    return *number >= 0;
}

/* "*" gives the full set. */
static bool take_ranges(const char **at, hwloc_bitmap_t numbers)
{
    hwloc_bitmap_zero(numbers);
    if (take_sign(at, '*')) {
        hwloc_bitmap_fill(numbers);
        return true;
    }
    do {
        int first = 0;
        if (!take_number(at, &first))
            return false;
        int last = first;
        if ((take_sign(at, '-') && !take_number(at, &last)) || last < first)
            return false;
        if (hwloc_bitmap_set_range(numbers, (unsigned)first, last) != 0)
            pash_fatal_errno("choose a PE's CPUs", ENOMEM);
    } while (take_sign(at, ','));
    return true;
}

/* One part between semicolons. `sockets` is left empty if it names none. */
static bool take_part(const char **at, hwloc_bitmap_t sockets, hwloc_bitmap_t cores)
{
    hwloc_bitmap_zero(sockets);
    if (!take_ranges(at, cores))
        return false;
    if (!take_sign(at, ':'))
        return true;
    pash_cpus_add(sockets, cores);
    return take_ranges(at, cores);
}

bool pash_cpu_list_check(const char *list, struct pash_problem *problem)
{
    hwloc_bitmap_t sockets = pash_cpus_new();
    hwloc_bitmap_t cores = pash_cpus_new();
    const char *at = list;
    bool valid;

    do
        valid = take_part(&at, sockets, cores);
    while (valid && take_sign(&at, ';'));
    hwloc_bitmap_free(sockets);
    hwloc_bitmap_free(cores);
    return (valid && !*at) ||
           PASH_REFUSE(problem, "\"%.60s\" is not a list of CPUs; write 0,2-3 or SOCKET:0-1", list);
}

static bool add_objects(hwloc_const_bitmap_t within, const char *type, hwloc_const_bitmap_t numbers,
                        hwloc_bitmap_t cpus, struct pash_problem *problem)
{
    if (hwloc_bitmap_isfull(numbers)) {
        pash_cpus_add(cpus, within);
        return true;
    }
    for (int i = hwloc_bitmap_first(numbers); i >= 0; i = hwloc_bitmap_next(numbers, i)) {
        hwloc_obj_t object = type ? pash_cpus_object(within, type, i)
                                  : hwloc_get_pu_obj_by_os_index(pash_topology(), (unsigned)i);
        if (!object && !type)
            return PASH_REFUSE(problem, "oshrun may not use CPU %d on %s", i, pash_host_name());
        if (!object)
            return PASH_REFUSE(problem, "there is no %s %d on %s, where they count from 0 to %d",
                               strcmp(type, "package") == 0 ? "socket"
                               : strcmp(type, "pu") == 0    ? "hardware thread"
                                                            : type,
                               i, pash_host_name(), pash_cpus_count(within, type) - 1);
        pash_cpus_add(cpus, object->cpuset);
    }
    return true;
}

static bool add_in_sockets(hwloc_const_bitmap_t sockets, const char *unit,
                           hwloc_const_bitmap_t numbers, hwloc_bitmap_t cpus,
                           struct pash_problem *problem)
{
    hwloc_bitmap_t within = pash_cpus_new();
    bool valid = add_objects(pash_cpus_all(), "package", sockets, within, problem);

    for (int i = 0; valid && i < pash_cpus_count(within, "package"); i++)
        valid = add_objects(pash_cpus_object(within, "package", i)->cpuset, unit, numbers, cpus,
                            problem);
    hwloc_bitmap_free(within);
    return valid;
}

bool pash_cpu_list_resolve(const char *list, const char *unit, hwloc_bitmap_t cpus,
                           struct pash_problem *problem)
{
    hwloc_bitmap_t sockets = pash_cpus_new();
    hwloc_bitmap_t numbers = pash_cpus_new();
    bool valid = true;

    for (const char *at = list; valid && take_part(&at, sockets, numbers); at += *at == ';')
        valid = hwloc_bitmap_iszero(sockets)
                    ? add_objects(pash_cpus_all(), unit, numbers, cpus, problem)
                    : add_in_sockets(sockets, unit, numbers, cpus, problem);
    hwloc_bitmap_free(sockets);
    hwloc_bitmap_free(numbers);
    return valid;
}
