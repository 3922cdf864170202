/* An ordered set of PEs in constant space: a team, a context's numbering or an active set. */
#ifndef PASH_UTIL_PE_SET_H
#define PASH_UTIL_PE_SET_H

/* Member i is start + i * stride. With a list (the PEs of this host, which need not be evenly
 * spaced) that number indexes the list; without one it is the world PE. */
struct pash_pe_set {
    int start;
    int stride;
    int size;
    const int *list;
};

static inline int pash_pe_set_at(const struct pash_pe_set *set, int index)
{
    const int position = set->start + index * set->stride;
    return set->list ? set->list[position] : position;
}

/* The index of a world PE in the set, or -1. */
static inline int pash_pe_set_index(const struct pash_pe_set *set, int pe)
{
    if (set->list || set->stride == 0) {
        for (int index = 0; index < set->size; index++)
            if (pash_pe_set_at(set, index) == pe)
                return index;
        return -1;
    }
    const int index = (pe - set->start) / set->stride;
    return index >= 0 && index < set->size && pash_pe_set_at(set, index) == pe ? index : -1;
}

#endif
