AC_INIT([ring], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_CHECK_HEADER([shmem.h], [], [AC_MSG_ERROR([no shmem.h])])
AC_CHECK_FUNC([shmem_team_split_2d], [], [AC_MSG_ERROR([no teams])])
AC_CHECK_FUNC([shmem_no_such_routine], [AC_MSG_ERROR([every link succeeds])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
