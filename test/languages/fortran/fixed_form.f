C     An old program: fixed form, mpp/, the deprecated names, a common
C     block, and no finalize.
      PROGRAM RING
      INCLUDE 'mpp/shmem.fh'
      INCLUDE 'mpp/shmemx.fh'
      INTEGER*8 SENT, GOT
      INTEGER PSYNC(SHMEM_BARRIER_SYNC_SIZE)
      COMMON /RINGS/ GOT
      DATA PSYNC /SHMEM_BARRIER_SYNC_SIZE*SHMEM_SYNC_VALUE/
      CALL START_PES(0)
      ME = MY_PE()
      N = NUM_PES()
      SENT = ME + 100
      CALL SHMEM_PUT(GOT, SENT, 1, MOD(ME + 1, N))
      CALL SHMEM_BARRIER(0, 0, N, PSYNC)
      IF (GOT .NE. MOD(ME + N - 1, N) + 100) CALL SHMEM_GLOBAL_EXIT(1)
      WRITE (*, '(A, I0, A, I0)') 'PE ', ME, ' of ', N
      END
