! Calls MPI through the module that MODULE names, or else mpif.h.
program hybrid
#ifdef MODULE
  use MODULE
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  include 'mpp/shmem.fh'
  integer, external :: shmem_my_pe, shmem_n_pes
  integer :: status
  logical :: started

  call shmem_init()
  call mpi_initialized(started, status)
  if (status /= MPI_SUCCESS .or. started) error stop 1
  if (SHMEM_VENDOR_STRING /= 'Pashmina') error stop 2
  if (shmem_my_pe() == 0) print '(a, i0)', 'a ring of ', shmem_n_pes()
  call shmem_finalize()
end program
