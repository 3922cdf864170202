! Every put and get moves exactly its elements, to and from a common block.
#define CONTIGUOUS(put, get, size) \
  call check_transfer(put, get, size, .false., "put"); \
  call check_transfer(put/**/_nbi, get/**/_nbi, size, .false., "put/**/_nbi")
#define STRIDED(put, get, size) call check_transfer(put, get, size, .true., "put")
program rma
  use checks
  implicit none
  external shmem_character_put, shmem_character_get, shmem_character_put_nbi, shmem_character_get_nbi
  external shmem_complex_put, shmem_complex_get, shmem_complex_put_nbi, shmem_complex_get_nbi
  external shmem_double_put, shmem_double_get, shmem_double_put_nbi, shmem_double_get_nbi
  external shmem_integer_put, shmem_integer_get, shmem_integer_put_nbi, shmem_integer_get_nbi
  external shmem_logical_put, shmem_logical_get, shmem_logical_put_nbi, shmem_logical_get_nbi
  external shmem_real_put, shmem_real_get, shmem_real_put_nbi, shmem_real_get_nbi
  external shmem_put4, shmem_get4, shmem_put4_nbi, shmem_get4_nbi
  external shmem_put8, shmem_get8, shmem_put8_nbi, shmem_get8_nbi
  external shmem_put32, shmem_get32, shmem_put32_nbi, shmem_get32_nbi
  external shmem_put64, shmem_get64, shmem_put64_nbi, shmem_get64_nbi
  external shmem_put128, shmem_get128, shmem_put128_nbi, shmem_get128_nbi
  external shmem_putmem, shmem_getmem, shmem_putmem_nbi, shmem_getmem_nbi
  external shmem_complex_iput, shmem_complex_iget
  external shmem_double_iput, shmem_double_iget
  external shmem_integer_iput, shmem_integer_iget
  external shmem_logical_iput, shmem_logical_iget
  external shmem_real_iput, shmem_real_iget
  external shmem_iput4, shmem_iget4
  external shmem_iput8, shmem_iget8
  external shmem_iput32, shmem_iget32
  external shmem_iput64, shmem_iget64
  external shmem_iput128, shmem_iget128
  external shmem_put
  integer, parameter :: room = 512
  integer(1) :: remote(room)
  character(8), save :: text
  common /transfers/ remote

  call start()
  CONTIGUOUS(shmem_character_put,shmem_character_get,1)
  CONTIGUOUS(shmem_complex_put,shmem_complex_get,8)
  CONTIGUOUS(shmem_double_put,shmem_double_get,8)
  CONTIGUOUS(shmem_integer_put,shmem_integer_get,4)
  CONTIGUOUS(shmem_logical_put,shmem_logical_get,4)
  CONTIGUOUS(shmem_real_put,shmem_real_get,4)
  CONTIGUOUS(shmem_put4,shmem_get4,4)
  CONTIGUOUS(shmem_put8,shmem_get8,8)
  CONTIGUOUS(shmem_put32,shmem_get32,4)
  CONTIGUOUS(shmem_put64,shmem_get64,8)
  CONTIGUOUS(shmem_put128,shmem_get128,16)
  CONTIGUOUS(shmem_putmem,shmem_getmem,1)
  STRIDED(shmem_complex_iput,shmem_complex_iget,8)
  STRIDED(shmem_double_iput,shmem_double_iget,8)
  STRIDED(shmem_integer_iput,shmem_integer_iget,4)
  STRIDED(shmem_logical_iput,shmem_logical_iget,4)
  STRIDED(shmem_real_iput,shmem_real_iget,4)
  STRIDED(shmem_iput4,shmem_iget4,4)
  STRIDED(shmem_iput8,shmem_iget8,8)
  STRIDED(shmem_iput32,shmem_iget32,4)
  STRIDED(shmem_iput64,shmem_iget64,8)
  STRIDED(shmem_iput128,shmem_iget128,16)
  call check_transfer(shmem_put, shmem_get64, 8, .false., 'shmem_put')

  ! Real character arguments bring hidden lengths.
  text = '--------'
  call shmem_barrier_all()
  call shmem_character_put(text, 'abcdefgh', 5, right)
  call shmem_barrier_all()
  call check(text == 'abcde---', 'a string')
  call shmem_finalize()

contains

  function pattern(pe)
    integer, intent(in) :: pe
    integer(1) :: pattern(room)
    integer :: i
    pattern = [(int(1 + modulo(7 * pe + i, 113), 1), i = 1, room)]
  end function

  ! Zeros, but for count elements of source that are `from` apart there and `to` apart here.
  function scattered(source, size, count, to, from)
    integer(1), intent(in) :: source(room)
    integer, intent(in) :: size, count, to, from
    integer(1) :: scattered(room)
    integer :: i
    scattered = 0
    do i = 0, count - 1
      scattered(i * to * size + 1:(i * to + 1) * size) = source(i * from * size + 1:(i * from + 1) * size)
    end do
  end function

  subroutine check_transfer(put, get, size, strided, name)
    external put, get
    integer, intent(in) :: size
    logical, intent(in) :: strided
    character(*), intent(in) :: name
    integer, parameter :: counts(3) = [0, 1, 7]
    integer(1) :: local(room)
    integer :: i, to, from

    to = merge(3, 1, strided)
    from = merge(2, 1, strided)
    do i = 1, ubound(counts, 1)
      remote = 0
      local = pattern(me)
      call shmem_barrier_all()
      if (strided) call put(remote, local, to, from, counts(i), right)
      if (.not. strided) call put(remote, local, counts(i), right)
      call shmem_barrier_all()
      call check(all(remote == scattered(pattern(left), size, counts(i), to, from)), name)

      remote = pattern(me)
      local = 0
      call shmem_barrier_all()
      if (strided) call get(local, remote, to, from, counts(i), right)
      if (.not. strided) call get(local, remote, counts(i), right)
      call shmem_barrier_all()
      call check(all(local == scattered(pattern(right), size, counts(i), to, from)), 'the get of ' // name)
    end do
  end subroutine

end program
