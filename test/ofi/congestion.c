/* congestion ALGORITHM: on hosts whose default is BBR, the sockets that carry bulk data between PEs
 * use ALGORITHM, and the program's own keep BBR. */
#include "check.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

enum { BYTES = 4 << 20, MOST_DESCRIPTORS = 1024 };

static int uses(int socket, const char *algorithm)
{
    char name[16] = "";
    socklen_t size = sizeof name;
    CHECK_EQ(getsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, name, &size), 0);
    return strcmp(name, algorithm) == 0;
}

static int has_sent_bulk(int socket)
{
    struct tcp_info info;
    socklen_t size = sizeof info;
    return getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
           info.tcpi_bytes_acked >= BYTES;
}

int main(int argc, char **argv)
{
    const int own = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(argc == 2 && own >= 0 && listen(own, 1) == 0);
    shmem_init();
    char *block = shmem_calloc(2, BYTES);
    int carriers = 0;
    int as_expected = 0;

    /* New sockets are not looked for at every poll. */
    for (int tries = 0; tries < 500 && (carriers == 0 || as_expected < carriers); tries++) {
        shmem_putmem(block + BYTES, block, BYTES, 1 - shmem_my_pe());
        shmem_quiet();
        carriers = as_expected = 0;
        for (int socket = 0; socket < MOST_DESCRIPTORS; socket++) {
            carriers += has_sent_bulk(socket);
            as_expected += has_sent_bulk(socket) && uses(socket, argv[1]);
        }
    }
    CHECK(carriers > 0);
    CHECK_EQ(as_expected, carriers);
    CHECK(uses(own, "bbr"));
    shmem_finalize();
    return 0;
}
