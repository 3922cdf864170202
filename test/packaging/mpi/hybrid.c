/* Calls MPI, and passes only with Pashmina's constants. Valid as C and as C++. */
#include <mpi.h>
#include <shmem.h>
#include <stdio.h>

int main(void)
{
    static long cell = 5;
    int started = 1;
    shmem_init();
    if (MPI_Initialized(&started) != MPI_SUCCESS || started)
        return 1;
    if (!shmem_long_test(&cell, SHMEM_CMP_NE, 0))
        return 2;
    if (shmem_my_pe() == 0)
        printf("a ring of %d\n", shmem_n_pes());
    shmem_finalize();
    return 0;
}
