/* What each launcher protocol provides to pmi.c; pmi.h gives the contracts. */
#ifndef PASH_PMI_CLIENT_H
#define PASH_PMI_CLIENT_H

#include "pmi/pmi.h"

enum { PASH_PMI_VALUE_MAX = 2048 };

struct pash_pmi_client {
    void (*init)(struct pash_pmi_job *job);
    void (*put)(const char *key, const void *value, size_t size);
    void (*fence)(void);
    /* Returns the whole size, even if it exceeds `capacity`. */
    size_t (*get)(int rank, const char *key, void *value, size_t capacity);
    void (*abort)(int status);
    void (*finalize)(void);
};

extern const struct pash_pmi_client pash_pmix_client;
extern const struct pash_pmi_client pash_pmi1_client;
extern const struct pash_pmi_client pash_singleton_client;

/* Ends the process, unless it is leaving anyway. */
void pash_pmi_launcher_lost(void);

/* Whether the process is between shmem_init and shmem_finalize. */
bool pash_pmi_is_active(void);

/* A failed exchange mostly means that another PE died. This gives the launcher time to end the job
 * with that PE's status, before the caller fails with its own. */
void pash_pmi_await_verdict(void);

#endif
