/* PE numbers for people: "PE 3 on h2", or "PEs 0-2,5". */
#ifndef PASH_DIAG_PE_LIST_H
#define PASH_DIAG_PE_LIST_H

/* All zeros is an empty list. */
struct pash_pe_list {
    int count;
    int first; /* of the run that is not yet in `runs` */
    int last;
    char runs[80];
    char text[160];
};

/* Adding the last one again does nothing. */
void pash_pe_list_add(struct pash_pe_list *list, int pe);
/* Valid until the list changes. A long one is cut short, and says how many it has. */
const char *pash_pe_list_text(struct pash_pe_list *list);

#endif
