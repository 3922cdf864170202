/* MPI and OpenSHMEM in one program: with_mpi FIRST-TO-START FIRST-TO-END, each mpi or shmem.
 * Or the second is abort. */
#include "check.h"

#include <mpi.h>

static int total;

int main(int argc, char **argv)
{
    int rank = -1;
    int size = -1;
    int sum = -1;

    if (argc != 3)
        return 2;
    if (strcmp(argv[1], "shmem") == 0)
        shmem_init();
    MPI_Init(NULL, NULL);
    if (strcmp(argv[1], "mpi") == 0)
        shmem_init();

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    CHECK_EQ(rank, shmem_my_pe());
    CHECK_EQ(size, shmem_n_pes());
    shmem_int_atomic_add(&total, rank + 1, 0);
    shmem_quiet();
    MPI_Allreduce(&(int){rank + 1}, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(shmem_int_g(&total, 0), sum);
    printf("rank %d of %d agrees\n", rank, size);

    if (strcmp(argv[2], "abort") == 0 && rank == 1)
        MPI_Abort(MPI_COMM_WORLD, 5);
    if (strcmp(argv[2], "shmem") == 0)
        shmem_finalize();
    MPI_Finalize();
    if (strcmp(argv[2], "mpi") == 0)
        shmem_finalize();
    return 0;
}
