! Queries, shmem_ptr, ordering and the cache routines.
program setup
  use checks
  use iso_c_binding, only: c_intptr_t
  implicit none
  logical, external :: shmem_pe_accessible, shmem_addr_accessible
  integer(c_intptr_t), external :: shmem_ptr
  integer, external :: my_pe, num_pes
  integer, save :: saved(4), flag
  integer :: in_common, major, minor, remote(4)
  integer, allocatable :: private(:)
  common /block/ in_common
  pointer (address, remote)
  character(SHMEM_MAX_NAME_LEN) :: name
  type :: guarded_name
    sequence
    character(4) :: short, guard
  end type
  type(guarded_name) :: cut

  call start()
  call check(me >= 0 .and. me < npes, 'shmem_my_pe')
  call check(my_pe() == me, 'my_pe')
  call check(num_pes() == npes, 'num_pes')

  call shmem_info_get_version(major, minor)
  call check(major == SHMEM_MAJOR_VERSION .and. minor == SHMEM_MINOR_VERSION, 'the version')
  name = repeat('x', len(name))
  call shmem_info_get_name(name)
  call check(name == SHMEM_VENDOR_STRING, 'the name, padded with blanks')
  cut%guard = 'kept'
  call shmem_info_get_name(cut%short)
  call check(cut%short == SHMEM_VENDOR_STRING(1:4) .and. cut%guard == 'kept', 'a short name')

  allocate (private(1))
  call check(shmem_pe_accessible(right), 'shmem_pe_accessible')
  call check(.not. shmem_pe_accessible(npes), 'a PE past the last')
  call check(shmem_addr_accessible(saved, right), 'a saved variable')
  call check(shmem_addr_accessible(in_common, right), 'a common block')
  call check(.not. shmem_addr_accessible(private, right), 'an allocatable array')
  deallocate (private)

  call check(shmem_ptr(saved, me) == loc(saved), 'shmem_ptr to oneself')
  address = shmem_ptr(saved, right)
  if (address /= 0) then
    remote = me + 1
  else
    call shmem_integer_put(saved, spread(me + 1, 1, 4), 4, right)
  end if
  call shmem_fence()
  call shmem_int4_set(flag, 1, right)
  call shmem_quiet()
  call shmem_wait(flag, 0)
  call check(all(saved == left + 1), 'data before a fence')

  call shmem_clear_cache_inv()
  call shmem_set_cache_inv()
  call shmem_set_cache_line_inv(saved)
  call shmem_udcflush()
  call shmem_udcflush_line(saved)
  call check(all(saved == left + 1), 'data after the cache routines')
  call shmem_finalize()
end program
