! A load that races with a put, unless there is an argument.
program late
  implicit none
  include 'shmem.fh'
  integer(8), save :: word = 0
  integer(8) :: one = 1
  integer :: shmem_my_pe

  call shmem_init()
  call shmem_put8(word, one, 1, 1 - shmem_my_pe())
  if (command_argument_count() > 0) call shmem_barrier_all()
  print *, word + 1
  call shmem_finalize()
end program late
