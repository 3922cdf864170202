/* Fuzz targets. Each aborts if its parser breaks a promise on this input. */
#ifndef TEST_LAUNCHERS_FUZZ_H
#define TEST_LAUNCHERS_FUZZ_H

#include <stdbool.h>
#include <stddef.h>

/* Each returns whether the input was accepted. */
bool fuzz_host_file(const char *bytes, size_t size);
bool fuzz_pmi1_reply(const char *bytes, size_t size);

#endif
