#include "core/job/directory.h"

#include "config.h"
#include "pmi/pmi.h"
#include "util/error.h"
#include "util/futex.h"
#include "util/hash.h"
#include "util/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#define INTRODUCTION_KEY "pashmina"
#define AGREED_SETTINGS \
    "SHMEM_ALGORITHMS, SHMEM_CHECK, SHMEM_DELAY, SHMEM_OFI_ATOMICS and SHMEM_PROFILE"

struct machine {
    uint64_t id;
    int pes;
    cpu_set_t cores;
};

static const struct pash_contact *contacts;
static struct pash_directory *shared; /* read-only but for the leader */

static uint64_t agreement(void)
{
    const char *algorithms = pash_settings.algorithms ? pash_settings.algorithms : "";
    const int modes[] = {pash_settings.check, pash_settings.delay.is_set, pash_settings.ofi_atomics,
                         pash_settings.profile != NULL};
    const uint64_t version = pash_hash(0, PACKAGE_VERSION, sizeof PACKAGE_VERSION);
    return pash_hash(pash_hash(version, modes, sizeof modes), algorithms, strlen(algorithms));
}

static uint64_t machine_id(void)
{
    char boot_id[64];
    const int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    const ssize_t length = file < 0 ? 0 : read(file, boot_id, sizeof boot_id);
    if (file >= 0)
        (void)close(file);
    return length > 0 ? pash_hash(0, boot_id, (size_t)length)
                      : pash_hash(0, pash_host_name(), strlen(pash_host_name()));
}

void pash_introduction_publish(struct pash_introduction *introduction)
{
    introduction->agreement = agreement();
    introduction->machine = machine_id();
    introduction->leader = pash_job.local_pes[0];
    introduction->local_rank = pash_job.local_rank;
    if (TEMP_FAILURE_RETRY(getrandom(&introduction->nonce, sizeof introduction->nonce, 0)) !=
        sizeof introduction->nonce)
        pash_fatal_errno("draw a random number", errno);
    if (sched_getaffinity(0, sizeof introduction->cores, &introduction->cores) != 0)
        memset(&introduction->cores, 0xff,
               sizeof introduction->cores); /* more cores than the set can name */
    (void)snprintf(introduction->contact.host_name, sizeof introduction->contact.host_name, "%s",
                   pash_host_name());
    pash_pmi_put(INTRODUCTION_KEY, introduction,
                 offsetof(struct pash_introduction, terms) + introduction->contact.address_size);
}

void pash_introduction_read(int pe, struct pash_introduction *introduction)
{
    memset(introduction, 0, sizeof *introduction);
    (void)pash_pmi_get(pe, INTRODUCTION_KEY, introduction, sizeof *introduction);
    if (introduction->agreement != agreement())
        pash_fatal("PE %d runs another version of Pashmina, or with other settings; give every PE "
                   "the same library and the same " AGREED_SETTINGS,
                   pe);
    if (introduction->leader < 0 || introduction->leader > pe ||
        introduction->contact.address_size > sizeof introduction->terms)
        pash_fatal("the launcher delivered a damaged start-up record for PE %d", pe);
}

/* Addresses are packed, so most of their room is never touched. */
static size_t directory_size(void)
{
    return sizeof(struct pash_directory) +
           (size_t)pash_job.npes * (sizeof(struct pash_peer) + sizeof(struct pash_contact) +
                                    sizeof(int) + PASH_TRANSPORT_ADDRESS_MAX);
}

static struct pash_contact *contacts_in(const struct pash_directory *directory)
{
    return (void *)(directory->peers + pash_job.npes);
}

static int *leaders_in(const struct pash_directory *directory)
{
    return (void *)(contacts_in(directory) + pash_job.npes);
}

static char *addresses_in(const struct pash_directory *directory)
{
    return (char *)(leaders_in(directory) + pash_job.npes);
}

static int by_id(const void *a, const void *b)
{
    const uint64_t first = ((const struct machine *)a)->id;
    const uint64_t second = ((const struct machine *)b)->id;
    return (first > second) - (first < second);
}

static void add_to_machine(struct machine *machine, int pes, const cpu_set_t *cores)
{
    machine->pes += pes;
    CPU_OR(&machine->cores, &machine->cores, cores);
}

/* Takes one entry a host. */
static void find_crowding(struct pash_directory *directory, struct machine *hosts)
{
    const int own_host = directory->peers[pash_job.pe].host;
    const uint64_t own = hosts[own_host].id;
    for (int i = 0; i < own_host; i++)
        directory->seating.earlier_pes += hosts[i].id == own ? hosts[i].pes : 0;
    qsort(hosts, (size_t)directory->hosts, sizeof *hosts, by_id);
    for (int i = 0; i < directory->hosts; i++) {
        if (i > 0 && hosts[i].id == hosts[i - 1].id)
            add_to_machine(&hosts[i], hosts[i - 1].pes, &hosts[i - 1].cores);
        if (i + 1 < directory->hosts && hosts[i].id == hosts[i + 1].id)
            continue;
        const int cores = CPU_COUNT(&hosts[i].cores);
        directory->any_crowded |= hosts[i].pes > cores;
        if (hosts[i].id != own)
            continue;
        directory->seating.cores = cores;
        directory->seating.pes = hosts[i].pes;
    }
}

static void read_introductions(struct pash_directory *directory)
{
    struct machine *hosts = pash_calloc((size_t)pash_job.npes, sizeof *hosts);
    struct pash_introduction introduction;

    directory->heap_limit = SIZE_MAX;
    directory->one_image = true;
    for (int pe = 0; pe < pash_job.npes; pe++) {
        pash_introduction_read(pe, &introduction);
        const int host = introduction.leader == pe ? directory->hosts++
                                                   : directory->peers[introduction.leader].host;
        if (pe == 0)
            directory->job_token = introduction.nonce;
        directory->peers[pe] = (struct pash_peer){host, introduction.local_rank, introduction.image,
                                                  introduction.constants};
        if (introduction.heap_limit < directory->heap_limit)
            directory->most_limited = pe;
        directory->heap_limit = pash_min(directory->heap_limit, introduction.heap_limit);
        directory->one_image &= introduction.image == directory->peers[0].image;
        introduction.contact.address_at = (size_t)pe * sizeof introduction.terms;
        memcpy(addresses_in(directory) + introduction.contact.address_at, introduction.terms,
               introduction.contact.address_size);
        contacts_in(directory)[pe] = introduction.contact;
        leaders_in(directory)[host] = introduction.leader;
        hosts[host].id = introduction.machine;
        add_to_machine(&hosts[host], 1, &introduction.cores);
    }
    find_crowding(directory, hosts);
    free(hosts);
}

int pash_directory_write(void)
{
    const int descriptor = memfd_create("pashmina-directory", MFD_CLOEXEC);
    void *directory = MAP_FAILED;
    if (descriptor >= 0 && ftruncate(descriptor, (off_t)directory_size()) == 0)
        directory = mmap(NULL, directory_size(), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (directory == MAP_FAILED)
        pash_fatal_errno("make the host's shared memory", errno);
    read_introductions(directory);
    (void)munmap(directory, directory_size());
    return descriptor;
}

const struct pash_directory *pash_directory_open(int descriptor)
{
    const int access = pash_job.local_rank == 0 ? PROT_READ | PROT_WRITE : PROT_READ;
    struct pash_directory *directory =
        mmap(NULL, directory_size(), access, MAP_SHARED, descriptor, 0);
    if (directory == MAP_FAILED)
        return NULL;
    shared = directory;
    contacts = contacts_in(directory);
    pash_job.peers = directory->peers;
    pash_job.host = directory->peers[pash_job.pe].host;
    pash_job.hosts = directory->hosts;
    pash_job.host_leaders = leaders_in(directory);
    pash_job.seating = directory->seating;
    pash_job.pes_per_core = (unsigned)((directory->seating.pes - 1) / directory->seating.cores + 1);
    pash_job.crowded = pash_job.pes_per_core > 1;
    pash_job.any_crowded = directory->any_crowded;
    pash_job.one_image = directory->one_image;
    pash_job.same_constants = true;
    for (const struct pash_peer *own = &directory->peers[pash_job.pe], *peer = directory->peers;
         peer < directory->peers + pash_job.npes; peer++)
        pash_job.same_constants &= peer->image != own->image || peer->constants == own->constants;
    return directory;
}

void pash_directory_exchange(const void *address, size_t size)
{
    /* The leader writes only after the fence, when its neighbours have read the last addresses. */
    const uint32_t before = shared->exchanges;
    char key[32];

    (void)snprintf(key, sizeof key, "address%u", (unsigned)before);
    pash_pmi_put(key, address, size);
    pash_pmi_fence();
    if (pash_job.local_rank > 0) {
        while (shared->exchanges == before)
            pash_futex_wait(&shared->exchanges, before, PASH_SECOND);
        return;
    }
    size_t used = 0;
    for (int pe = 0; pe < pash_job.npes; pe++) {
        struct pash_contact *contact = &contacts_in(shared)[pe];
        contact->address_at = used;
        contact->address_size = (uint32_t)pash_pmi_get(pe, key, addresses_in(shared) + used,
                                                       PASH_TRANSPORT_ADDRESS_MAX);
        used += pash_min(contact->address_size, PASH_TRANSPORT_ADDRESS_MAX);
    }
    shared->exchanges++;
    pash_futex_wake(&shared->exchanges);
}

const struct pash_contact *pash_contact_of(int pe)
{
    return &contacts[pe];
}

const void *pash_address_of(int pe, size_t *size)
{
    *size = contacts[pe].address_size;
    return addresses_in(shared) + contacts[pe].address_at;
}

const char *pash_host_name_of(int pe)
{
    return contacts[pe].host_name;
}
