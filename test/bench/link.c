/* The bare link: a busy-polled TCP socket, on which PE 0 asks and PE 1 answers, with the sizes of
 * the kernels of the same names. OpenSHMEM only introduces the two. */
#include "sizes.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORD = sizeof(long) };

static int link_socket;
static char *outgoing, *incoming;

static int checked(int result, const char *call)
{
    if (result < 0)
        bench_fail(call, strerror(errno));
    return result;
}

static void listen_here(int listener, struct sockaddr_in *address)
{
    char host[256];
    struct addrinfo *found = NULL;
    socklen_t size = sizeof *address;

    checked(gethostname(host, sizeof host), "gethostname");
    if (getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found) != 0)
        bench_fail(host, "has no address");
    checked(bind(listener, found->ai_addr, found->ai_addrlen), "bind");
    freeaddrinfo(found);
    checked(listen(listener, 1), "listen");
    checked(getsockname(listener, (struct sockaddr *)address, &size), "getsockname");
}

void bench_allocate(void)
{
    struct sockaddr_in *address = bench_heap(sizeof *address);

    outgoing = bench_heap(MOST_BYTES);
    incoming = bench_heap(MOST_BYTES);
    link_socket = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
    checked(setsockopt(link_socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "no delay");
    /* As Pashmina does: see docs/network.md. */
    checked(setsockopt(link_socket, IPPROTO_TCP, TCP_CONGESTION, "reno", 4), "reno");
    if (bench_me == 1)
        listen_here(link_socket, address);
    shmem_barrier_all();
    if (bench_me == 0) {
        shmem_getmem(address, address, sizeof *address, 1);
        checked(connect(link_socket, (struct sockaddr *)address, sizeof *address), "connect");
    } else if (bench_me == 1) {
        link_socket = checked(accept(link_socket, NULL, NULL), "accept");
    }
}

static void move(bool sends, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        const ssize_t moved = sends
                                  ? send(link_socket, outgoing + done, bytes - done, MSG_DONTWAIT)
                                  : recv(link_socket, incoming + done, bytes - done, MSG_DONTWAIT);
        if (moved == 0 || (moved < 0 && errno != EAGAIN && errno != EINTR))
            bench_fail("the link", moved ? strerror(errno) : "was closed");
        done += moved > 0 ? (size_t)moved : 0;
    }
}

static void converse(long count, size_t question, size_t answer)
{
    for (long i = 1; bench_me < 2 && i <= count; i++) {
        memcpy(outgoing, &i, sizeof i);
        move(bench_me == 0, question);
        move(bench_me == 1, answer);
    }
}

static void run_put(long count)
{
    converse(count, bench_size, WORD);
}

static void run_get(long count)
{
    converse(count, WORD, bench_size);
}

static bool check(long count)
{
    return bench_me > 1 || memcmp(incoming, &count, sizeof count) == 0;
}

#define PUT_AND_GET(label, bytes)                                \
    {.name = "put-" label, NULL, run_put, check, .size = bytes}, \
        {.name = "get-" label, NULL, run_get, check, .size = bytes},

const struct bench_kernel bench_kernels[] = {
    {.name = "fetch-add", NULL, run_get, check, .size = WORD},
    EACH_SIZE(PUT_AND_GET){.name = NULL},
};
