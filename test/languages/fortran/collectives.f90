! The collectives that move data, over all PEs and over the even ones.
program collectives
  use checks
  implicit none
  external shmem_broadcast4, shmem_broadcast8, shmem_broadcast32, shmem_broadcast64
  external shmem_collect4, shmem_collect8, shmem_collect32, shmem_collect64
  external shmem_fcollect4, shmem_fcollect8, shmem_fcollect32, shmem_fcollect64
  external shmem_alltoall32, shmem_alltoall64, shmem_alltoalls32, shmem_alltoalls64
  integer, parameter :: room = 256
  integer(8), save :: source_storage(room / 2), dest_storage(room / 2), sync_storage(SHMEM_SYNC_SIZE)
  ! Seen as 32-bit words; psync(2) is not aligned to 8 bytes.
  integer :: source(room), dest(room), psync(SHMEM_SYNC_SIZE + 2)
  equivalence (source, source_storage), (dest, dest_storage), (psync, sync_storage)
  integer :: log_stride, members, rank, expected(room)
  logical :: member

  call start()
  psync = SHMEM_SYNC_VALUE
  psync([1, size(psync)]) = -1
  do log_stride = 0, 1
    members = ishft(npes - 1, -log_stride) + 1
    rank = ishft(me, -log_stride)
    member = ishft(rank, log_stride) == me
    call check_barrier()
    call check_broadcast(shmem_broadcast4, 1)
    call check_broadcast(shmem_broadcast32, 1)
    call check_broadcast(shmem_broadcast8, 2)
    call check_broadcast(shmem_broadcast64, 2)
    call check_collect(shmem_collect4, 1, 1)
    call check_collect(shmem_collect32, 1, 1)
    call check_collect(shmem_collect8, 2, 1)
    call check_collect(shmem_collect64, 2, 1)
    call check_collect(shmem_fcollect4, 1, 0)
    call check_collect(shmem_fcollect32, 1, 0)
    call check_collect(shmem_fcollect8, 2, 0)
    call check_collect(shmem_fcollect64, 2, 0)
    call check_alltoall(shmem_alltoall32, 1, 1, 1)
    call check_alltoall(shmem_alltoall64, 2, 1, 1)
    call check_alltoall(shmem_alltoalls32, 1, 3, 2)
    call check_alltoall(shmem_alltoalls64, 2, 3, 2)
  end do
  call shmem_finalize()

contains

  ! Word i of a member's source.
  elemental integer function word(owner, i)
    integer, intent(in) :: owner, i
    word = 1000 * owner + i
  end function

  subroutine prepare()
    integer :: i
    source = word(rank, [(i, i = 1, room)])
    dest = 0
    expected = 0
    call shmem_barrier_all()
  end subroutine

  subroutine conclude(what)
    character(*), intent(in) :: what
    call shmem_barrier_all()
    if (.not. member) expected = 0
    call check(all(dest == expected), what)
    call check(all(psync(2:size(psync) - 1) == SHMEM_SYNC_VALUE), 'pSync after ' // what)
    call check(all(psync([1, size(psync)]) == -1), 'the words beside pSync')
  end subroutine

  subroutine check_barrier()
    call prepare()
    expected(1) = modulo(rank - 1, members) + 1
    if (member) then
      call shmem_integer_put(dest, rank + 1, 1, ishft(modulo(rank + 1, members), log_stride))
      call shmem_barrier(0, log_stride, members, psync(2))
      call check(dest(1) == expected(1), 'a put before a barrier')
    end if
    call conclude('a barrier')
  end subroutine

  subroutine check_broadcast(broadcast, words)
    external broadcast
    integer, intent(in) :: words
    integer :: i
    call prepare()
    if (member) call broadcast(dest, source, 5, members - 1, 0, log_stride, members, psync(2))
    if (rank /= members - 1) expected(1:5 * words) = word(members - 1, [(i, i = 1, 5 * words)])
    call conclude('a broadcast')
  end subroutine

  ! Each member gives `growth` more elements than the one before.
  subroutine check_collect(collect, words, growth)
    external collect
    integer, intent(in) :: words, growth
    integer :: owner, i, filled
    call prepare()
    if (member) call collect(dest, source, 2 + growth * rank, 0, log_stride, members, psync(2))
    filled = 0
    do owner = 0, members - 1
      do i = 1, (2 + growth * owner) * words
        filled = filled + 1
        expected(filled) = word(owner, i)
      end do
    end do
    call conclude('a collect')
  end subroutine

  subroutine check_alltoall(alltoall, words, to, from)
    external alltoall
    integer, intent(in) :: words, to, from
    integer :: owner, element, i
    call prepare()
    if (member .and. to == 1) call alltoall(dest, source, 2, 0, log_stride, members, psync(2))
    if (member .and. to > 1) call alltoall(dest, source, to, from, 2, 0, log_stride, members, psync(2))
    do owner = 0, members - 1
      do element = 0, 1
        do i = 1, words
          expected(to * (2 * owner + element) * words + i) = word(owner, from * (2 * rank + element) * words + i)
        end do
      end do
    end do
    call conclude('an alltoall')
  end subroutine

end program
