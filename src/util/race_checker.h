/* For an access made on a neighbour's behalf. What orders it passes through the neighbour, out of
 * ThreadSanitizer's sight. So it is not shown the access, just as it does not see the neighbour's
 * own stores. These do nothing in a program without it. */
#ifndef PASH_UTIL_RACE_CHECKER_H
#define PASH_UTIL_RACE_CHECKER_H

void AnnotateIgnoreWritesBegin(const char *file, int line)
    __attribute__((weak, visibility("default")));
void AnnotateIgnoreWritesEnd(const char *file, int line)
    __attribute__((weak, visibility("default")));

static inline void pash_races_ignore(void)
{
    if (AnnotateIgnoreWritesBegin)
        AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
}

static inline void pash_races_heed(void)
{
    if (AnnotateIgnoreWritesEnd)
        AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

#endif
