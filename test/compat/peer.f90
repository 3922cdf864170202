! Built with Open MPI's constants.
program peer
  implicit none
  include 'shmem.fh'
  integer, save :: sync(SHMEM_REDUCE_SYNC_SIZE) = SHMEM_SYNC_VALUE, work(8), own, total
  integer :: shmem_n_pes

  call shmem_init()
  own = 5
  call shmem_int4_wait_until(own, SHMEM_CMP_GE, 4)
  call shmem_int4_wait_until(own, SHMEM_CMP_EQ, 5)
  call shmem_int4_sum_to_all(total, own, 1, 0, 0, shmem_n_pes(), work, sync)
  call shmem_barrier(0, 0, shmem_n_pes(), sync)
  if (total /= 5 * shmem_n_pes() .or. any(sync /= SHMEM_SYNC_VALUE)) stop 1
  call shmem_finalize()
end program peer
