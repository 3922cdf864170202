! The last PE does what the argument names, which must end the job.
program misuse
  use checks
  implicit none
  integer, save :: words(4), lock, psync(SHMEM_SYNC_SIZE)
  integer, allocatable :: private(:)
  integer :: block(*), status
  pointer (address, block)
  character(32) :: what

  call get_command_argument(1, what)
  if (what == 'before-init') call shmem_integer_put(words, words, 1, 0)
  call start()
  allocate (private(4))
  if (me == npes - 1) then
    select case (what)
    case ('bad-pe')
      call shmem_integer_put(words, words, 1, npes)
    case ('not-symmetric')
      call shmem_real_get(words, private, 4, 0)
    case ('negative-count')
      call shmem_put4(words, words, -3, 0)
    case ('bad-atomic')
      call shmem_int4_add(private, 1, 0)
    case ('bad-comparison')
      call shmem_int4_wait_until(words, 99, 0)
    case ('bad-set')
      call shmem_int4_sum_to_all(words, words, 1, 0, 0, npes + 1, words, psync)
    case ('free-lock')
      call shmem_clear_lock(lock)
    case ('private-lock')
      call shmem_set_lock(private)
    case ('abort-length')
      call shpalloc(address, -2, status, 1)
    case ('abort-address')
      address = loc(words)
      call shpdeallc(address, status, 1)
    case ('global-exit')
      open (10, file='unflushed')
      write (10, '(a)') 'kept'
      write (*, '(a)') 'leaving'
      call shmem_global_exit(7)
    end select
  end if
  call shmem_finalize()
end program
