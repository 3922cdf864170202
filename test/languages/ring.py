"""Uses the library named by argv[1] through ctypes, from a Python that already has a thread."""

import ctypes
import subprocess
import sys
import threading

loaded = threading.Event()


def add_to_first_pe():
    loaded.wait()
    for _ in range(100):
        shmem.shmem_long_atomic_add(total, ctypes.c_long(me + 1), 0)


worker = threading.Thread(target=add_to_first_pe, daemon=True)
worker.start()

shmem = ctypes.CDLL(sys.argv[1])
shmem.shmem_calloc.restype = ctypes.POINTER(ctypes.c_long)
shmem.shmem_long_g.restype = ctypes.c_long
THREAD_MULTIPLE = 3
assert shmem.shmem_init_thread(THREAD_MULTIPLE, ctypes.byref(ctypes.c_int())) == 0
me, npes = shmem.shmem_my_pe(), shmem.shmem_n_pes()
word, total = (shmem.shmem_calloc(ctypes.c_size_t(1), ctypes.c_size_t(8)) for _ in range(2))

loaded.set()
shmem.shmem_long_p(word, ctypes.c_long(me + 1), (me + 1) % npes)
assert subprocess.check_output(["echo", "child"]) == b"child\n"
worker.join()
shmem.shmem_barrier_all()
assert word[0] == (me - 1) % npes + 1
assert shmem.shmem_long_g(total, 0) == 100 * npes * (npes + 1) // 2
shmem.shmem_finalize()
