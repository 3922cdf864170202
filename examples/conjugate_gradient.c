/* A solver that overlaps its reduction with work.
 *
 *     oshrun -n 4 ./conjugate_gradient
 *
 * Pipelined conjugate gradients (Ghysels and Vanroose) on a tridiagonal system whose rows are split
 * among the PEs. Both dot products of a step travel in one non-blocking sum, and the matrix is
 * applied meanwhile. */
#include <math.h>
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 10000, MOST_STEPS = 500 };
#define DIAGONAL 2.1
#define TOLERANCE 1e-10

static int me, npes;

static void insist(int result)
{
    if (result != 0) {
        fprintf(stderr, "conjugate_gradient: %s\n", shmemx_strerror(result));
        shmem_global_exit(EXIT_FAILURE);
    }
}

/* product = A vector. Neighbours swap their edge elements, in two places used in turn, since one
 * may be a call ahead of the other. */
static void multiply(double *product, const double *vector)
{
    enum { BEFORE, AFTER };
    static double edges[2][2];
    static uint64_t arrived[2];
    static uint64_t calls;
    double *edge = edges[++calls % 2];

    if (me > 0)
        shmem_double_put_signal(&edge[AFTER], vector, 1, &arrived[AFTER], 1, SHMEM_SIGNAL_ADD,
                                me - 1);
    if (me < npes - 1)
        shmem_double_put_signal(&edge[BEFORE], &vector[ROWS - 1], 1, &arrived[BEFORE], 1,
                                SHMEM_SIGNAL_ADD, me + 1);
    shmem_fence(); /* so that the next call's signals cannot pass this one's data */
    for (int i = 1; i < ROWS - 1; i++)
        product[i] = DIAGONAL * vector[i] - vector[i - 1] - vector[i + 1];
    if (me > 0)
        shmem_signal_wait_until(&arrived[BEFORE], SHMEM_CMP_GE, calls);
    if (me < npes - 1)
        shmem_signal_wait_until(&arrived[AFTER], SHMEM_CMP_GE, calls);
    product[0] = DIAGONAL * vector[0] - edge[BEFORE] - vector[1];
    product[ROWS - 1] = DIAGONAL * vector[ROWS - 1] - vector[ROWS - 2] - edge[AFTER];
}

static double dot(const double *a, const double *b)
{
    double sum = 0;
    for (int i = 0; i < ROWS; i++)
        sum += a[i] * b[i];
    return sum;
}

/* x starts as zero, and the residual r as the right-hand side. Returns the number of steps. */
static int solve(double *x, double *r)
{
    /* p is the search direction; s = A p, z = A s, w = A r and q = A w. */
    static double p[ROWS], s[ROWS], z[ROWS], w[ROWS], q[ROWS];
    static double own_dots[2], dots[2];
    double alpha = 1;
    double last_norm = INFINITY;
    int step = 0;

    multiply(w, r);
    for (; step < MOST_STEPS; step++) {
        shmemx_req_h sum = SHMEMX_REQ_INVALID;
        own_dots[0] = dot(r, r);
        own_dots[1] = dot(w, r);
        insist(shmemx_double_sum_reduce_nb(SHMEM_TEAM_WORLD, dots, own_dots, 2, &sum));
        multiply(q, w);
        insist(shmemx_req_wait(&sum));

        const double norm = dots[0];
        if (norm < TOLERANCE * TOLERANCE * npes * ROWS)
            break;
        const double beta = norm / last_norm;
        alpha = norm / (dots[1] - beta * norm / alpha);
        last_norm = norm;
        for (int i = 0; i < ROWS; i++) {
            z[i] = q[i] + beta * z[i];
            s[i] = w[i] + beta * s[i];
            p[i] = r[i] + beta * p[i];
            x[i] += alpha * p[i];
            r[i] -= alpha * s[i];
            w[i] -= alpha * z[i];
        }
    }
    return step;
}

int main(void)
{
    static double solution[ROWS], x[ROWS], r[ROWS];
    static double error;
    shmem_init();
    me = shmem_my_pe();
    npes = shmem_n_pes();

    for (int i = 0; i < ROWS; i++)
        solution[i] = sin(0.37 * me * i + i);
    multiply(r, solution);
    const int steps = solve(x, r);

    for (int i = 0; i < ROWS; i++)
        error += fabs(x[i] - solution[i]) / ROWS / npes;
    shmem_double_sum_reduce(SHMEM_TEAM_WORLD, &error, &error, 1);
    const int correct = error < 1000 * TOLERANCE;
    if (me == 0)
        printf("conjugate_gradient: %d rows on %d PEs, %d steps, mean error %.1e: %s\n",
               ROWS * npes, npes, steps, error, correct ? "correct" : "WRONG");
    shmem_finalize();
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
