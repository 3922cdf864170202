/* Small hashes, for identities and seeds; none resists an adversary. */
#ifndef PASH_UTIL_HASH_H
#define PASH_UTIL_HASH_H

#include <stddef.h>
#include <stdint.h>

/* The splitmix64 finaliser. */
static inline uint64_t pash_scramble(uint64_t value)
{
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

/* The next number of the splitmix64 sequence. */
static inline uint64_t pash_random(uint64_t *state)
{
    return pash_scramble(*state += UINT64_C(0x9e3779b97f4a7c15));
}

static inline uint64_t pash_hash(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = pash_scramble(hash + ((const unsigned char *)data)[i] + 1);
    return hash;
}

#endif
