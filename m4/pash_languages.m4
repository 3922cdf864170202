# The optional C++ and Fortran compilers that oshc++ and oshfort wrap.
AC_DEFUN([PASH_LANGUAGES], [
  AC_ARG_VAR([CXX], [C++ compiler that oshc++ calls])
  AC_ARG_VAR([FC], [Fortran compiler that oshfort calls])
  AC_CHECK_PROGS([CXX], [g++ c++ clang++], [c++])
  AC_CHECK_PROGS([FC], [gfortran flang ifx], [no])
  AM_CONDITIONAL([HAVE_FORTRAN], [test "$FC" != no])
])
