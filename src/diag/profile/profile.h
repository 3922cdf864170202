/* --profile: calls, bytes and time by call site, and the traffic between PEs. */
#ifndef PASH_DIAG_PROFILE_PROFILE_H
#define PASH_DIAG_PROFILE_PROFILE_H

void pash_profile_listen(void);

#endif
