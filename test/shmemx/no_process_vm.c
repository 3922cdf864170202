/* Preloaded, it stands for a kernel that keeps processes out of each other's memory. */
#include <errno.h>
#include <sys/types.h>

ssize_t process_vm_readv(void);
ssize_t process_vm_writev(void);

ssize_t process_vm_readv(void)
{
    errno = EPERM;
    return -1;
}

ssize_t process_vm_writev(void)
{
    return process_vm_readv();
}
