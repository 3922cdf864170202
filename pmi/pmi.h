/* What the library needs of its launcher. The client is chosen at run time: PMIx, PMI-1, or none
 * (PE 0 of 1). Every failure ends the job with a message. */
#ifndef PASH_PMI_H
#define PASH_PMI_H

#include "pmi/client.h"

/* Called once a process. From here on, losing the launcher ends the process. */
void pash_pmi_init(struct pash_pmi_job *job);

/* Publishes up to 2 KiB for others to get after the next fence. Keys are short, without spaces. */
void pash_pmi_put(const char *key, const void *value, size_t size);

/* A barrier of the whole job, which also delivers what was put since the last one. */
void pash_pmi_fence(void);

/* Copies what `rank` put, and returns its size. */
size_t pash_pmi_get(int rank, const char *key, void *value, size_t capacity);

/* True at the end of shmem_init, false at the end of the last shmem_finalize. It is true from
 * pash_pmi_init on too. oshrun fails the job, naming the PE, if one vanishes while it is true. */
void pash_pmi_set_active(bool active);

/* In PE 0, `report` is called on a helper thread when oshrun gets SIGALRM, and with `timed_out`
 * when its --timeout expires; the job should then end with status 124 within 2 s. With no callback
 * (NULL removes it), oshrun says the little that it knows itself. */
void pash_pmi_on_report(void (*report)(bool timed_out));

/* Whether oshrun watches this PE. If so, it has every PE flush its streams before it kills any. */
bool pash_pmi_is_supervised(void);

/* Asks the launcher to end every process, with this as the job's status. The reason has been
 * printed. Any thread may call it, at any time; it returns, and the caller then exits. */
void pash_pmi_abort(int status);

/* Tells the launcher that this process is about to exit in good order. Any thread may call it;
 * a second call does nothing. */
void pash_pmi_finalize(void);

#endif
