/* When a PE fails, the others are killed. First they flush what they have printed. */
#ifndef PASH_CORE_OPS_FAILURE_H
#define PASH_CORE_OPS_FAILURE_H

void pash_failure_start(void);

/* This PE is about to fail. Under oshrun, which asks the others itself, this does nothing. A signal
 * handler may call it. */
void pash_failure_warn_others(void);

/* The same, and then has the launcher end the job with this status. It returns. */
void pash_failure_end_job(int status);

#endif
