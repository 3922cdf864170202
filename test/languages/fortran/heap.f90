! shpalloc, shpclmove and shpdeallc, with each error code.
program heap
  use checks
  implicit none
  integer :: numbers(*), after(*), stray(*), status, i
  integer, save :: not_on_heap
  pointer (address, numbers), (after_address, after), (stray_address, stray)
  integer(kind(address)) :: before

  call start()
  call shpalloc(address, 100, status, 0)
  call check(status == 0, 'shpalloc')
  call shpalloc(after_address, 100, status, 1)
  after(1:100) = -1
  call shmem_integer_put(numbers, [(1000 * me + i, i = 1, 100)], 100, right)
  call shmem_barrier_all()
  call check(all(after(1:100) == -1), 'a length is in 32-bit words')

  before = address
  call shpclmove(address, 100000, status, 0)
  call check(status == merge(0, 1, address == before), 'the status of growing')
  call check(all(numbers(1:100) == [(1000 * left + i, i = 1, 100)]), 'the contents after growing')
  call shmem_int4_set(numbers(100000), me, right)
  call shmem_barrier_all()
  call check(numbers(100000) == left, 'the end of a grown block')
  before = address
  call shpclmove(address, 50, status, 0)
  call check(status == 0 .and. address == before, 'shrinking')

  call shpalloc(stray_address, 0, status, 0)
  call check(status == -1, 'allocating nothing')
  call shpalloc(stray_address, -5, status, 0)
  call check(status == -1, 'a negative length')
  call shpclmove(address, 0, status, 0)
  call check(status == -1 .and. address == before, 'resizing to nothing')
  ! The suite fixes the size of the heap.
  call shpalloc(stray_address, huge(0), status, 0)
  call check(status == -2, 'allocating too much')
  call shpclmove(address, huge(0), status, 0)
  call check(status == -2 .and. address == before, 'growing too much')
  call check(numbers(50) == 1000 * left + 50, 'the contents after failures')

  call check_refused(loc(not_on_heap), -3)
  call check_refused(address + 4, -5)
  call shpdeallc(address, status, 0)
  call check(status == 0, 'shpdeallc')
  call check_refused(before, -4)
  call shpdeallc(after_address, status, 1)
  call shmem_finalize()

contains

  subroutine check_refused(bad, code)
    integer(kind(address)), intent(in) :: bad
    integer, intent(in) :: code
    stray_address = bad
    call shpclmove(stray_address, 10, status, 0)
    call check(status == code .and. stray_address == bad, 'shpclmove of a bad address')
    call shpdeallc(stray_address, status, 0)
    call check(status == code, 'shpdeallc of a bad address')
  end subroutine

end program
