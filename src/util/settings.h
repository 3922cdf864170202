/* The SHMEM_* environment variables; settings.def lists them. */
#ifndef PASH_UTIL_SETTINGS_H
#define PASH_UTIL_SETTINGS_H

#include "util/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct pash_amount {
    bool is_set; /* by the user; else `value` is the default */
    uint64_t value;
};

/* A CHOICE holds the position of its value in settings.def. */
enum { PASH_HUGE_PAGES_AUTO, PASH_HUGE_PAGES_ON, PASH_HUGE_PAGES_OFF };
enum { PASH_WAIT_AUTO, PASH_WAIT_SPIN, PASH_WAIT_YIELD };
enum { PASH_ATOMICS_CPU, PASH_ATOMICS_NATIVE };
enum { PASH_TRANSPORT_AUTO, PASH_TRANSPORT_OFI, PASH_TRANSPORT_UCX };
enum { PASH_CONGESTION_AUTO, PASH_CONGESTION_SYSTEM, PASH_CONGESTION_OFF };

#define PASH_SETTING_FLAG bool
#define PASH_SETTING_SWITCH bool
#define PASH_SETTING_SIZE struct pash_amount
#define PASH_SETTING_NUMBER struct pash_amount
#define PASH_SETTING_SECONDS double
#define PASH_SETTING_CHOICE int
#define PASH_SETTING_TEXT const char * /* NULL when unset, empty or off */

struct pash_settings { /* NOLINT(clang-analyzer-optin.performance.Padding): in the table's order */
#define SETTING(name, field, kind, fallback, choices, meaning) PASH_SETTING_##kind field;
#include "util/settings.def"
#undef SETTING
};

extern PASH_HIDDEN struct pash_settings pash_settings;

/* Fills `settings` from the environment. On an invalid value, returns false and says why. */
bool pash_settings_parse(struct pash_settings *settings, char *problem, size_t problem_size);

/* Fills pash_settings, or ends the job. */
void pash_settings_load(void);
/* For a value that another process will read. */
bool pash_setting_means_on(const char *text);
bool pash_setting_means_off(const char *text);

/* Warns of each SHMEM_ variable that is no setting, naming the nearest. */
void pash_settings_warn_unknown(void);

/* Prints each setting's value, default and meaning. */
void pash_settings_print(FILE *out);

/* Reads a size as the standard spells it: "20m", ".5G", "3.1Mbytes". */
bool pash_parse_size(const char *text, uint64_t *bytes);

#endif
