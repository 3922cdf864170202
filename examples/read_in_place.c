/* A read straight into an array that the caller owns.
 *
 *     oshrun -n 4 ./read_in_place
 *
 * Each PE stores a band of a table's rows. Each then wants one whole column in an array of its own,
 * as a language runtime would have from its allocator. The array becomes a space for the length of
 * the read, so the PEs that store the data put it where it belongs, and nothing is copied twice. */
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>

enum { BAND_ROWS = 50000 };

static void insist(int result)
{
    if (result != 0) {
        fprintf(stderr, "read_in_place: %s\n", shmemx_strerror(result));
        shmem_global_exit(EXIT_FAILURE);
    }
}

static double *new_array(size_t length)
{
    double *array = calloc(length, sizeof *array);
    insist(array ? 0 : SHMEMX_ERR_NO_MEMORY);
    return array;
}

static double cell(size_t row, size_t column)
{
    return (double)row + 1 / (double)(column + 2);
}

/* Collective: fills PE p's `array` with column p. The band is stored column by column. */
static void read_column(double *array, const double *band, size_t me, size_t npes)
{
    const shmemx_space_config_t config = {
        .kind = SHMEMX_SPACE_USER, .size = npes * BAND_ROWS * sizeof *array, .base = array};
    shmemx_space_h space = SHMEMX_SPACE_INVALID;

    insist(shmemx_space_create(SHMEM_TEAM_WORLD, &config, &space));
    double *column = shmemx_space_malloc(space, config.size); /* the array itself */
    for (size_t i = 1; i <= npes; i++) {
        const size_t reader = (me + i) % npes;
        shmem_double_put_nbi(&column[me * BAND_ROWS], &band[reader * BAND_ROWS], BAND_ROWS,
                             (int)reader);
    }
    shmem_quiet();
    insist(shmemx_space_destroy(space));
}

int main(void)
{
    static long wrong;
    shmem_init();
    const size_t me = (size_t)shmem_my_pe();
    const size_t npes = (size_t)shmem_n_pes();
    const size_t rows = npes * BAND_ROWS;
    double *band = new_array(BAND_ROWS * npes);
    double *array = new_array(rows);

    for (size_t column = 0; column < npes; column++)
        for (size_t row = 0; row < BAND_ROWS; row++)
            band[column * BAND_ROWS + row] = cell(me * BAND_ROWS + row, column);
    read_column(array, band, me, npes);

    for (size_t row = 0; row < rows; row++)
        wrong += array[row] != cell(row, me);
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &wrong, &wrong, 1);
    if (me == 0)
        printf("read_in_place: %zu columns of %zu rows: %s\n", npes, rows,
               wrong ? "WRONG" : "correct");
    free(band);
    free(array);
    shmem_finalize();
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
