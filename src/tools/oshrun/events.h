/* How events reach the loop that judges them: from another thread through a queue, and from
 * another host as marked lines on standard error, which every launcher carries. */
#ifndef PASH_OSHRUN_EVENTS_H
#define PASH_OSHRUN_EVENTS_H

#include "tools/oshrun/roster.h"

/* An event on this host. */
struct pash_event pash_event_here(int rank, enum pash_event_kind kind, int value);

/* Opens the queue, and returns a descriptor that is readable while it holds events. */
int pash_events_open(void);
void pash_events_post(const struct pash_event *event);
/* Does not wait. */
bool pash_events_take(struct pash_event *event);

/* Writes the marked line. */
void pash_events_send(const char *mark, const struct pash_event *event);

/* Posts the event at the end of a line, if there is one, and returns the length without it. */
size_t pash_events_extract(const char *mark, const char *line, size_t length);

#endif
