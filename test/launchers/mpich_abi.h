/* What with_mpi.c needs of MPICH's fixed ABI, so that its library is enough, without its headers.
 */
#ifndef MPICH_ABI_H
#define MPICH_ABI_H

enum { MPI_COMM_WORLD = 0x44000000, MPI_INT = 0x4c000405, MPI_SUM = 0x58000003 };

int MPI_Init(int *argc, char ***argv);
int MPI_Comm_rank(int communicator, int *rank);
int MPI_Comm_size(int communicator, int *size);
int MPI_Allreduce(const void *source, void *result, int count, int type, int operation,
                  int communicator);
int MPI_Abort(int communicator, int status);
int MPI_Finalize(void);

#endif
