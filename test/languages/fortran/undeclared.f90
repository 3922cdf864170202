! Written for Open MPI, whose shmem.fh declares these functions.
program undeclared
  implicit none
  include 'mpp/shmem.fh'
  integer, external :: shmem_my_pe
  integer, save :: word

  call shmem_init()
  if (.not. shmem_pe_accessible(0) .or. shmem_pe_accessible(-1)) stop 1
  if (.not. shmem_addr_accessible(word, 0)) stop 2
  if (shmem_ptr(word, shmem_my_pe()) /= loc(word)) stop 3
  call shmem_finalize()
end program
