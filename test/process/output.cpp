// output HOW WHERE: each PE writes a line to four streams. PE 0 then ends the job in some way,
// while the others are in some place.
#include <shmem.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

static std::ofstream file;
static std::vector<long> table(1 << 20);
static std::thread unjoined;
static long cell;

// Constructed after the file, so it needs the library before the file is closed.
static struct block {
    void *memory = nullptr;
    ~block()
    {
        if (memory)
            shmem_free(memory);
    }
} block;

static void stream_for_ever()
{
    for (long i = 0;; i++) {
        shmem_long_atomic_inc(&cell, (shmem_my_pe() + 1) % shmem_n_pes());
        if (i % 100 == 0)
            shmem_quiet();
    }
}

static void end_job(const std::string &how)
{
    usleep(100000);
    if (how == "exit")
        shmem_global_exit(5);
    if (how == "abort")
        abort();
    if (how == "kill") {
        fflush(stdout);
        std::cout.flush();
        raise(SIGKILL);
    }
    if (how == "misuse")
        shmem_long_p(&cell, 0, -1);
    signal(SIGALRM, [](int) { shmem_global_exit(5); });
    ualarm(100000, 0);
    stream_for_ever();
}

static void stay(const std::string &where)
{
    if (where == "computing")
        for (;;)
            for (volatile long &entry : table)
                entry = entry + 1;
    if (where == "streaming")
        stream_for_ever();
    if (where == "sleeping")
        sleep(100);
    if (where == "deaf") {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, nullptr);
        sleep(100);
    }
    if (where == "unjoined")
        unjoined = std::thread(pause);
    if (where != "exiting")
        shmem_barrier_all();
}

int main(int argc, char **argv)
{
    std::ios::sync_with_stdio(false);
    setvbuf(stdout, nullptr, _IOFBF, 0);
    shmem_init();
    const std::string number = std::to_string(shmem_my_pe());
    FILE *c_file = fopen(("c." + number).c_str(), "w");
    if (argc != 3 || !c_file)
        return 2;
    block.memory = std::string(argv[2]) == "waiting" ? shmem_malloc(8) : nullptr;
    file.open("cxx." + number);
    file << "record\n";
    fputs("record\n", c_file);
    std::cout << "line\n";
    puts("line");
    shmem_barrier_all();
    if (shmem_my_pe() == 0)
        end_job(argv[1]);
    stay(argv[2]);
    if (std::string(argv[2]) != "exiting")
        puts("not reached");
    return 0;
}
