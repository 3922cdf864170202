/* Passing descriptors among the PEs of a host, through a leader's abstract Unix socket: no file is
 * made, and it reaches processes that are not dumpable. Both ends check that the other is the same
 * user. Every result is 0 or an errno, and every call blocks. */
#ifndef PASH_TRANSPORTS_SHM_EXCHANGE_H
#define PASH_TRANSPORTS_SHM_EXCHANGE_H

#include <stdint.h>
#include <sys/types.h>

/* Called for each descriptor, which is closed afterwards. Returns 0 or an errno. */
typedef int pash_shm_receiver(int index, int descriptor, void *argument);

/* The leader listens under a random name, which the members must learn before they join. */
int pash_shm_listen(uint64_t name, int *listener);

/* Member 0 leads, and each of the `members` gives one descriptor. All receive the leader's `extra`
 * as index -1, unless it is -1, and then every member's. The listener is closed. */
int pash_shm_lead(int listener, int members, int own, int extra, pash_shm_receiver *receive,
                  void *argument);
int pash_shm_join(uint64_t name, int member, int members, int own, pash_shm_receiver *receive,
                  void *argument);

/* Between two PEs: gives a descriptor, or none for -1, to whoever listens under the name. This one
 * does not wait for it to be taken. */
int pash_shm_give(uint64_t name, int descriptor);
/* Takes what has been given already. `giver` gets its process id as this process sees it, which is
 * 0 from another namespace. */
int pash_shm_take(int listener, int *descriptor, pid_t *giver);

#endif
