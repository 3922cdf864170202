! The loop of run_c_put in fortran.c, through the Fortran entry point.
subroutine fortran_puts(dest, source, length, count) bind(c)
    use, intrinsic :: iso_c_binding, only: c_int64_t, c_long
    implicit none
    integer(c_long), value :: length, count
    integer(c_int64_t) :: dest(length), source(length)
    integer(c_long) :: pass, i
    external :: shmem_put64

    do pass = 1, count / length
        do i = 1, length
            call shmem_put64(dest(i), source(i), 1, 1)
        end do
    end do
end subroutine
