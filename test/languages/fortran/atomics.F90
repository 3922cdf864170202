! Atomics and waits of each type. The middle of three words is the target; the others must not change.
#ifndef ROUTINE
program atomics
  use checks
  implicit none
  integer, external :: shmem_swap
  integer, save :: words(3)

  call start()
#define INTEGERS
#define WORD integer(4)
#define BIG 100000
#define ROUTINE(name) shmem_int4_/**/name
#include "atomics.F90"
#define WORD integer(8)
#define BIG 5000000000_8
#define ROUTINE(name) shmem_int8_/**/name
#include "atomics.F90"
#undef INTEGERS
#define WORD real(4)
#define BIG 0.5
#define ROUTINE(name) shmem_real4_/**/name
#include "atomics.F90"
#define WORD real(8)
#define BIG 0.1d0
#define ROUTINE(name) shmem_real8_/**/name
#include "atomics.F90"

  words = [-1, 5, -1]
  call shmem_barrier_all()
  call check(shmem_swap(words(2), -6, right) == 5, 'shmem_swap')
  call shmem_wait(words(2), 5)
  call shmem_wait_until(words(2), SHMEM_CMP_LT, 0)
  call check(all(words == [-1, -6, -1]), 'default integers')
  call shmem_finalize()
end program

#else
  block
    WORD, external :: ROUTINE(fetch), ROUTINE(swap)
    WORD, save :: cells(3)
    WORD :: mine, lefts
#ifdef INTEGERS
    WORD, external :: ROUTINE(cswap), ROUTINE(fadd), ROUTINE(finc)
    WORD, parameter :: one = 1
    integer :: round
#endif

    mine = BIG + me
    lefts = BIG + left
    cells = -1
    call shmem_barrier_all()
    call ROUTINE(set)(cells(2), mine, right)
    call shmem_barrier_all()
    call check(cells(2) == lefts, 'set')
    call check(ROUTINE(fetch)(cells(2), right) == mine, 'fetch')
    call shmem_barrier_all()
    call check(ROUTINE(swap)(cells(2), -mine, right) == mine, 'swap')
    call shmem_barrier_all()
    call check(cells(2) == -lefts, 'the value swapped in')

#ifdef INTEGERS
    call shmem_barrier_all()
    call check(ROUTINE(cswap)(cells(2), mine, one, right) == -mine, 'a cswap that differs')
    call check(ROUTINE(cswap)(cells(2), -mine, mine, right) == -mine, 'a cswap that matches')
    call check(ROUTINE(fadd)(cells(2), BIG, right) == mine, 'fadd')
    call check(ROUTINE(finc)(cells(2), right) == mine + BIG, 'finc')
    call shmem_barrier_all()
    call check(cells(2) == lefts + BIG + 1, 'the sum')

    cells(2) = 0
    call shmem_barrier_all()
    do round = 1, 50
      call ROUTINE(add)(cells(2), BIG, 0)
      call ROUTINE(inc)(cells(2), 0)
    end do
    if (me == 0) call ROUTINE(wait_until)(cells(2), SHMEM_CMP_EQ, 50 * npes * (BIG + 1))
    if (me == 0) call check(cells(2) == 50 * npes * (BIG + 1), 'contended adds')

    ! Each comparison starts false, and the left PE makes it true.
    do round = 1, 7
      block
        integer, parameter :: comparisons(6) = &
          [SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_GT, SHMEM_CMP_GE, SHMEM_CMP_LT, SHMEM_CMP_LE]
        integer, parameter :: before(7) = [1, 0, 0, -1, 0, 1, 0], after(7) = [0, 1, 1, 0, -1, 0, -1]
        call shmem_barrier_all()
        cells(2) = before(round) * BIG
        call shmem_barrier_all()
        call ROUTINE(set)(cells(2), after(round) * BIG, right)
        if (round <= 6) call ROUTINE(wait_until)(cells(2), comparisons(min(round, 6)), 0 * one)
        if (round == 7) call ROUTINE(wait)(cells(2), 0 * one)
        call check(cells(2) == after(round) * BIG, 'a wait')
      end block
    end do
#endif
    call check(cells(1) == -1 .and. cells(3) == -1, 'the words beside the target')
  end block
#undef WORD
#undef BIG
#undef ROUTINE
#endif
