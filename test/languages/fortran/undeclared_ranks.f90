! Written for a library whose shmem.fh declares these functions.
program undeclared_ranks
  implicit none
  include 'shmem.fh'

  call shmem_init()
  if (shmem_n_pes() /= 2 .or. .not. shmem_pe_accessible(shmem_my_pe())) stop 1
  call shmem_finalize()
end program
