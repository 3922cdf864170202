/* A buffer pool that serves slices.
 *
 *     oshrun -n 4 ./buffer_pool
 *
 * PE 0 has a few buffers. It lends each other PE a slice of one, reads the message that the PE
 * writes there, and takes the buffer back. No call is collective, and a PE that keeps its slice too
 * long gets an error rather than somebody else's buffer. */
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SERVER = 0, BUFFERS = 2, BUFFER_BYTES = 4096, ROUNDS = 3 };

struct buffer {
    int borrower; /* clients get a slice of the text alone */
    char text[BUFFER_BYTES];
    shmemx_region_h region;
    struct buffer *next_free;
};

static struct buffer *free_buffers;

static shmemx_slice_t lent; /* on each client, with the count of its loans */
static uint64_t loans;
static uint64_t written; /* on the server */

static void insist(int result)
{
    if (result != 0) {
        fprintf(stderr, "buffer_pool: %s\n", shmemx_strerror(result));
        shmem_global_exit(EXIT_FAILURE);
    }
}

/* The library calls this once no transfer can touch the buffer any more. */
static void return_to_pool(void *base, void *pool)
{
    struct buffer *buffer = base;
    buffer->next_free = *(struct buffer **)pool;
    *(struct buffer **)pool = buffer;
}

static struct buffer *lend(int client)
{
    struct buffer *buffer = free_buffers;
    shmemx_slice_t slice;
    free_buffers = buffer->next_free;
    buffer->borrower = client;
    insist(shmemx_region_register(buffer, sizeof *buffer, return_to_pool, &free_buffers,
                                  &buffer->region));
    insist(shmemx_region_slice(buffer->region, &slice));
    insist(shmemx_slice_sub(&slice, offsetof(struct buffer, text), BUFFER_BYTES, &slice));
    shmem_putmem_signal(&lent, &slice, sizeof slice, &loans, 1, SHMEM_SIGNAL_ADD, client);
    return buffer;
}

static void compose(char *text, int client, int round)
{
    snprintf(text, BUFFER_BYTES, "message %d from PE %d", round, client);
}

/* Returns the number of wrong messages. */
static int serve(int npes)
{
    struct buffer *pool = calloc(BUFFERS, sizeof *pool);
    char expected[BUFFER_BYTES];
    uint64_t messages = 0;
    int wrong = 0;
    insist(pool ? 0 : SHMEMX_ERR_NO_MEMORY);
    for (int i = 0; i < BUFFERS; i++)
        return_to_pool(&pool[i], &free_buffers);

    for (int round = 0; round < ROUNDS; round++)
        for (int client = 1; client < npes;) {
            struct buffer *out[BUFFERS];
            int count = 0;
            for (; free_buffers && client < npes; messages++)
                out[count++] = lend(client++);
            shmem_signal_wait_until(&written, SHMEM_CMP_EQ, messages);
            for (int i = 0; i < count; i++) {
                compose(expected, out[i]->borrower, round);
                wrong += strcmp(out[i]->text, expected) != 0;
                insist(shmemx_region_release(out[i]->region));
            }
        }
    free(pool);
    return wrong;
}

static int write_message(const shmemx_slice_t *slice, int round)
{
    char text[BUFFER_BYTES];
    shmemx_req_h request = SHMEMX_REQ_INVALID;
    compose(text, shmem_my_pe(), round);
    const int result =
        shmemx_slice_put_nb(SHMEM_CTX_DEFAULT, slice, 0, text, strlen(text) + 1, &request);
    return result != 0 ? result : shmemx_req_wait(&request);
}

/* Returns how often an old slice still worked. */
static int borrow(void)
{
    shmemx_slice_t old = {{0}};
    int wrong = 0;
    for (int round = 0; round < ROUNDS; round++) {
        shmem_signal_wait_until(&loans, SHMEM_CMP_EQ, (uint64_t)round + 1);
        insist(write_message(&lent, round));
        wrong += round > 0 && write_message(&old, -1) != SHMEMX_ERR_STALE;
        old = lent;
        shmem_signal_add(&written, 1, SERVER);
    }
    return wrong;
}

int main(void)
{
    static int wrong;
    shmem_init();
    const int npes = shmem_n_pes();

    wrong = shmem_my_pe() == SERVER ? serve(npes) : borrow();
    shmem_int_sum_reduce(SHMEM_TEAM_WORLD, &wrong, &wrong, 1);
    if (shmem_my_pe() == SERVER)
        printf("buffer_pool: %d messages through %d buffers: %s\n", ROUNDS * (npes - 1), BUFFERS,
               wrong ? "WRONG" : "correct");
    shmem_finalize();
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
