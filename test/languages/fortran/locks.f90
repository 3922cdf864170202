! A lock is one default integer, and excludes.
program locks
  use checks
  implicit none
  integer, external :: shmem_test_lock
  integer, parameter :: rounds = 40
  integer, save :: cells(3) = [-1, 0, -1], total = 0
  integer :: round, seen

  call start()
  do round = 1, rounds
    if (modulo(round, 2) == 0) then
      call shmem_set_lock(cells(2))
    else
      do while (shmem_test_lock(cells(2)) /= 0)
      end do
    end if
    call shmem_integer_get(seen, total, 1, npes - 1)
    call shmem_integer_put(total, seen + 1, 1, npes - 1)
    call shmem_clear_lock(cells(2))
  end do
  call shmem_barrier_all()
  if (me == npes - 1) call check(total == rounds * npes, 'the count under the lock')

  if (me == npes - 1) call shmem_set_lock(cells(2))
  call shmem_barrier_all()
  if (me /= npes - 1) call check(shmem_test_lock(cells(2)) == 1, 'testing a held lock')
  call shmem_barrier_all()
  if (me == npes - 1) call shmem_clear_lock(cells(2))
  call shmem_barrier_all()

  ! More turns than half a word can count.
  if (me == 0) then
    do round = 1, merge(70000, 0, npes == 1)
      call shmem_set_lock(cells(2))
      call shmem_clear_lock(cells(2))
    end do
    call check(shmem_test_lock(cells(2)) == 0, 'testing a free lock')
    call shmem_clear_lock(cells(2))
  end if
  call shmem_barrier_all()
  call check(cells(1) == -1 .and. cells(3) == -1, 'the words beside the lock')
  call shmem_finalize()
end program
