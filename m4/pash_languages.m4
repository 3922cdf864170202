# PASH_TRY_FORTRAN(FLAGS, IF-IT-COMPILES, IF-NOT)
# AC_PROG_FC would make Libtool and Automake require the compiler; we only wrap it.
AC_DEFUN([PASH_TRY_FORTRAN], [
  echo '      end' >conftest.f
  AS_IF([$FC $1 -c conftest.f >&AS_MESSAGE_LOG_FD 2>conftest.err && test ! -s conftest.err],
    [$2], [$3])
  cat conftest.err >&AS_MESSAGE_LOG_FD
  rm -f conftest.f conftest.err conftest.$ac_objext
])

# What the compiler wrappers call, and what they add. C++ and Fortran are optional.
AC_DEFUN([PASH_LANGUAGES], [
  dnl AC_PROG_CC may append a -std option, which is not for users' programs.
  WRAPPED_CC=`AS_ECHO(["$CC"]) | $SED 's/ -std=[[^ ]]*//g'`
  AC_SUBST([WRAPPED_CC])

  AC_ARG_VAR([CXX], [C++ compiler that oshc++ calls])
  AC_CHECK_TOOLS([CXX], [g++ c++ clang++], [c++])

  AC_ARG_VAR([FC], [Fortran compiler that oshfort calls, or "no"])
  AS_IF([test "$cross_compiling" = yes],
    [AC_CHECK_PROGS([FC], [${ac_tool_prefix}gfortran], [no])],
    [AC_CHECK_PROGS([FC], [gfortran flang flang-new ifx], [no])])
  WRAPPED_FCFLAGS=
  AS_IF([test "$FC" = no],
    [AC_MSG_NOTICE([no Fortran compiler, so no Fortran binding: install the package gfortran])],
    [dnl shpalloc takes a Cray pointer, and one routine takes buffers of many types.
     dnl Programs as old as the binding, the NAS benchmarks among them, write X'FF' for Z'FF'.
     for pash_flag in -fcray-pointer -fallow-argument-mismatch -fallow-invalid-boz; do
       AC_MSG_CHECKING([whether $FC takes $pash_flag])
       PASH_TRY_FORTRAN([$pash_flag],
         [AC_MSG_RESULT([yes]); WRAPPED_FCFLAGS="$WRAPPED_FCFLAGS${WRAPPED_FCFLAGS:+ }$pash_flag"],
         [AC_MSG_RESULT([no])])
     done])
  AC_SUBST([WRAPPED_FCFLAGS])
  AM_CONDITIONAL([HAVE_FORTRAN], [test "$FC" != no])

  AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi=WHICH],
    [the MPI that the wrappers offer: auto, none, openmpi, mpich or a prefix])])
  dnl The MPI on the PATH is not for a cross compiler's target.
  AS_CASE([$with_mpi:$cross_compiling],
    [no:* | :yes], [DEFAULT_MPI=none],
    [yes:* | :*], [DEFAULT_MPI=auto],
    [DEFAULT_MPI=$with_mpi])
  AC_SUBST([DEFAULT_MPI])

  dnl What libpashmina.a needs. libfabric is loaded on demand.
  PRIVATE_LIBS=`echo $PMIX_LIBS $HWLOC_LIBS $LIBS -lm`
  AC_SUBST([PRIVATE_LIBS])
  dnl And what their archives need in turn; pmix.pc may leave out libevent.
  ALL_STATIC_LIBS=`$PKG_CONFIG --static --libs pmix hwloc`
  ALL_STATIC_LIBS=`echo $ALL_STATIC_LIBS -levent_core -levent_pthreads $LIBS -lm`
  AC_SUBST([ALL_STATIC_LIBS])
])
