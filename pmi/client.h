/* What each launcher protocol provides to pmi.c; pmi.h gives the contracts. */
#ifndef PASH_PMI_CLIENT_H
#define PASH_PMI_CLIENT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct pash_pmi_job {
    int rank;
    int size;
    int local_count;
    const int *local_ranks; /* the ranks on this host, ascending; valid until exit */
    const char *client;     /* "pmix", "pmi1" or "none" */
};

enum { PASH_PMI_VALUE_MAX = 4096 };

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

/* pmi.c sets these, and the clients' threads read them. */
struct pash_pmi_state {
    atomic_bool active;  /* between shmem_init and shmem_finalize */
    atomic_bool leaving; /* the launcher has been told that this process ends */
};

extern struct pash_pmi_state pash_pmi_state;

/* Ends the process, unless it is leaving anyway. */
void pash_pmi_launcher_lost(void);

/* A failed exchange mostly means that another PE died. This gives the launcher time to end the job
 * with that PE's status, before the caller fails with its own. */
void pash_pmi_await_verdict(void);

#endif
