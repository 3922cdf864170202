/* Report what the job runs on. */
#include <assert.h>
#include <shmem.h>
#include <stdio.h>

int main(void)
{
    char name[SHMEM_MAX_NAME_LEN];
    int major, minor;

    shmem_init();
    int npes = shmem_n_pes();
    assert(shmem_pe_accessible(npes - 1));
    assert(!shmem_pe_accessible(npes));

    shmem_info_get_name(name);
    shmem_info_get_version(&major, &minor);
    assert(major == SHMEM_MAJOR_VERSION);
    if (shmem_my_pe() == 0)
        printf("%s %d.%d, %d PEs\n", name, major, minor, npes);

    shmem_finalize();
    return 0;
}
