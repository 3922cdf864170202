! Each PE writes a record to a file. PE 0 then ends the job: by a crash, if there is an argument.
program output
  include 'shmem.fh'
  integer :: me, shmem_my_pe
  character(16) :: name
  call shmem_init()
  me = shmem_my_pe()
  write (name, '(a, i0)') 'fortran.', me
  open (10, file=name)
  write (10, '(a)') 'record'
  if (me == 0) flush (10)
  call shmem_barrier_all()
  if (me == 0 .and. command_argument_count() > 0) call abort()
  if (me == 0) call shmem_global_exit(5)
  call shmem_barrier_all()
end program
