! Leaves two blocks. With an argument, PE 1 overruns one.
program sites
  implicit none
  include 'shmem.fh'
  integer :: first(*), second(*), code, me, shmem_my_pe
  pointer (to_first, first), (to_second, second)

  call shmem_init()
  me = shmem_my_pe()
  call shpalloc(to_second, 4, code, 1)
  call shpalloc(to_first, 8, code, 1) ! /* at: shpalloc */
  call shpclmove(to_second, 1000, code, 1) ! /* at: shpclmove */
  if (me == 1 .and. command_argument_count() > 0) first(8 + me) = 1
  call shmem_quiet() ! /* at: shmem_quiet */
  call shmem_fence() ! /* at: shmem_fence */
  call shmem_barrier_all() ! /* at: shmem_barrier_all */
  call shmem_finalize()
end program
