! Every reduction, against the same operation in Fortran. The values make each result exact.
#define REDUCE(name, combined) \
  expected = VALUE(0); \
  do pe = 1, npes - 1; other = VALUE(pe); expected = combined; end do; \
  dest = -7; call shmem_barrier_all(); \
  call ROUTINE(name/**/_to_all)(dest, source, n, 0, 0, npes, work, psync); \
  call check(all(dest(1:n) == expected) .and. dest(n + 1) == -7, "name of " // label)
#ifndef ROUTINE
program reductions
  use checks
  implicit none
  integer, parameter :: n = 37
  integer, save :: psync(SHMEM_REDUCE_SYNC_SIZE) = SHMEM_SYNC_VALUE
  integer :: i, pe, small(n)
  character(:), allocatable :: label

  call start()
  small = [(modulo(5 * i, 11) - 5, i = 1, n)]
#define ORDERED
#define INTEGERS
  label = 'int4'
#define ELEMENT integer(4)
#define VALUE(pe) (cshift(small, pe) + pe)
#define ROUTINE(name) shmem_int4_/**/name
#include "reductions.F90"
  label = 'int8'
#define ELEMENT integer(8)
#define VALUE(pe) (cshift(small, pe) * merge(2_8**33, 1_8, pe == 0))
#define ROUTINE(name) shmem_int8_/**/name
#include "reductions.F90"
#undef INTEGERS
  label = 'real4'
#define ELEMENT real(4)
#define VALUE(pe) (cshift(small, pe) + 0.5)
#define ROUTINE(name) shmem_real4_/**/name
#include "reductions.F90"
  label = 'real8'
#define ELEMENT real(8)
#define VALUE(pe) (cshift(small, pe) + merge(2d0**(-30), 0d0, pe == 0))
#define ROUTINE(name) shmem_real8_/**/name
#include "reductions.F90"
  ! More digits than an x86 long double has.
  label = 'real16'
#define ELEMENT real(16)
#define VALUE(pe) (cshift(small, pe) + merge(2.0_16**(-90), 0.0_16, pe == 0))
#define ROUTINE(name) shmem_real16_/**/name
#include "reductions.F90"
#undef ORDERED
  label = 'comp4'
#define ELEMENT complex(4)
#define VALUE(pe) cmplx(cshift(small, pe), pe + 1, 4)
#define ROUTINE(name) shmem_comp4_/**/name
#include "reductions.F90"
  label = 'comp8'
#define ELEMENT complex(8)
#define VALUE(pe) cmplx(cshift(small, pe), pe + 1, 8)
#define ROUTINE(name) shmem_comp8_/**/name
#include "reductions.F90"
  call shmem_barrier_all()
  call check(all(psync == SHMEM_SYNC_VALUE), 'pSync')
  deallocate (label)
  call shmem_finalize()
end program

#else
  block
    ELEMENT, save :: source(n), dest(n + 1), work(max(ishft(n, -1) + 1, SHMEM_REDUCE_MIN_WRKDATA_SIZE))
    ELEMENT :: expected(n), other(n)

    source = VALUE(me)
    REDUCE(sum,expected + other)
    REDUCE(prod,expected * other)
#ifdef ORDERED
    REDUCE(min,min(expected, other))
    REDUCE(max,max(expected, other))
#endif
#ifdef INTEGERS
    REDUCE(and,iand(expected, other))
    REDUCE(or,ior(expected, other))
    REDUCE(xor,ieor(expected, other))
#endif
  end block
#undef ELEMENT
#undef VALUE
#undef ROUTINE
#endif
