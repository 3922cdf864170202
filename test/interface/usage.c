/* Ways in which real programs use the headers. It need only compile, as C and as C++. */
#include <iso646.h>
#include <mpp/pshmem.h>
#include <mpp/shmem.h>
#include <mpp/shmemx.h>
#include <pshmem.h>
#include <shmem.h>
#include <shmemx.h>

#if SHMEM_MAJOR_VERSION != 1 || SHMEM_MINOR_VERSION != 6 || _SHMEM_MINOR_VERSION != 6
#error "the version does not work in #if"
#endif

/* Handles initialise statics, and sizes size arrays. */
static shmem_team_t teams[] = {SHMEM_TEAM_WORLD, SHMEM_TEAM_SHARED, SHMEM_TEAM_INVALID};
static shmem_ctx_t contexts[] = {SHMEM_CTX_DEFAULT, SHMEM_CTX_INVALID};
static long psync[SHMEM_SYNC_SIZE] = {SHMEM_SYNC_VALUE};
static char name[SHMEM_MAX_NAME_LEN] = SHMEM_VENDOR_STRING;
static volatile long flag, lock;
static uint64_t signal_word;
static int32_t small[2];

/* Names that a program may use for itself, and that complex.h or stdbool.h would take. */
static int I, complex, my_pe;

void use_the_headers(void);

void use_the_headers(void)
{
    void (*sync_function)(int, int, int, long *) = shmem_sync;
    void (*wait_function)(long *, int, long) = shmem_wait_until;
    void (*signal_functions[])(uint64_t *, uint64_t, int) = {shmem_signal_add, shmem_signal_set};
    shmem_team_config_t team_config;
    shmem_ctx_session_config_t session_config;

    team_config.num_contexts = I + complex;
    session_config.total_ops = 1;
    shmem_team_split_strided(teams[0], 0, 1, 1, &team_config, SHMEM_TEAM_NUM_CONTEXTS, &teams[2]);
    shmem_ctx_session_start(contexts[0], 0, &session_config, SHMEM_CTX_SESSION_TOTAL_OPS);
    shmem_info_get_name(name);
    sync_function(0, 0, 1, psync);
    wait_function(psync, SHMEM_CMP_EQ, 0);
    signal_functions[0](&signal_word, 1, 0);
    shmem_sync(0, 0, 1, psync);
    shmem_wait_until(&flag, SHMEM_CMP_EQ, 0);
    shmem_long_wait(&flag, 1);
    shmem_signal_add(&signal_word, 1, 0);
    shmem_set_lock(&lock);
    shmemx_int64_wait(&flag, 1);
    shmem_long_wait_until_all(&flag, 1, NULL, SHMEM_CMP_EQ, shmem_test_lock(&lock));
    shmem_long_wait_until_all(NULL, 0, NULL, SHMEM_CMP_EQ, 0);
    my_pe = shmem_my_pe();
    shmem_int32_and_reduce(teams[0], small, small, 1);
#if defined(__cplusplus) || __STDC_VERSION__ >= 201112L
    shmem_sync(teams[0]);
    shmem_signal_set(contexts[0], &signal_word, 1, 0);
    shmem_and_reduce(teams[0], small, small, 1);
    shmem_atomic_xor(contexts[0], small, 1, 0);
    shmem_atomic_or(small, shmem_g(small, 0), shmem_atomic_fetch(contexts[0], small, 0));
    shmem_wait_until(small, SHMEM_CMP_EQ, 0);
    shmem_test(&flag, SHMEM_CMP_EQ, 0);
    shmem_put(small, small + 1, 1, 0);
#endif
}
