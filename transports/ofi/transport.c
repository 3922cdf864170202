/* The protocol on libfabric, as core and oshinfo see it: one instance for the process. */
#include "transports/net/net.h"
#include "transports/net/startup.h"
#include "transports/ofi/endpoint.h"
#include "transports/ofi/fabric.h"
#include "transports/ofi/providers.h"
#include "util/error.h"
#include "util/leak_checker.h"

/* Both are under the lock of `net`. */
static struct pash_net net;
static struct pash_ofi ofi;

static void open_net(int pe, int npes, int local_rank)
{
    const char *problem = pash_ofi_library_load();
    if (problem)
        pash_fatal("%s", problem);
    pash_net_open(&net, &pash_ofi_ops, &ofi.fabric, pe, npes, local_rank);
}

static void connect_net(const struct pash_peer_directory *directory)
{
    pash_leaks_ignore(); /* libfabric leaks a little as it starts */
    pash_net_connect(&net, directory);
    pash_leaks_heed();
}

/* clang-format off */
static size_t terms(void *buffer) { return pash_net_terms(&net, buffer); }
static void close_net(void) { pash_net_close(&net); }
static int expose(const struct pash_window *window) { return pash_net_expose(&net, window); }
static void withdraw(uint64_t id, struct pash_completion *end) { pash_net_withdraw(&net, id, end); }
static bool reaches_devices(void) { return pash_net_reaches_devices(&net); }
static struct pash_channel *open_channel(bool alone) { return pash_net_open_channel(&net, alone); }
static bool idle(void) { return pash_net_idle(&net); }
static bool progress(bool waiting) { return pash_net_progress(&net, waiting); }
static uint64_t prepare_sleep(int *descriptor) { return pash_net_prepare_sleep(&net, descriptor); }
static void report(void) { pash_net_report(&net); }
/* clang-format on */

const struct pash_transport pash_ofi_transport = {
    .open = open_net,
    .terms = terms,
    .connect = connect_net,
    .close = close_net,
    .expose = expose,
    .withdraw = withdraw,
    .reaches_devices = reaches_devices,
    .open_channel = open_channel,
    .close_channel = pash_net_close_channel,
    .post = pash_net_post,
    .fence = pash_net_fence,
    .flush = pash_net_flush,
    .idle = idle,
    .progress = progress,
    .prepare_sleep = prepare_sleep,
    .report = report,
};

static void print_line(const char *label, const char *text, void *out)
{
    (void)fprintf(out, "  %-20s %s\n", label, text);
}

static void print_limit(FILE *out)
{
    char text[128] = "unlimited";

    if (pash_ofi_lockable() != SIZE_MAX)
        (void)snprintf(text, sizeof text, "%zu KiB (ulimit -l)%s", pash_ofi_lockable() / PASH_KIB,
                       ofi.sizes.is_reduced ? "; RDMA is faster with no limit" : "");
    print_line("locked memory", text, out);
}

/* Only starting it shows whether a provider works. */
static void print_choice(FILE *out, struct pash_fabric_start *start)
{
    pash_leaks_ignore();
    const char *problem = pash_net_start(&net, start);
    pash_leaks_heed();

    print_line("provider", problem ? "none" : ofi.fabric.provider, out);
    if (!problem) {
        print_line(ofi.fabric.uses_sockets ? "interface" : "card", ofi.fabric.domain, out);
        problem = start->failure[0] ? start->failure : start->unused_card;
        if (!*problem)
            problem = ofi.fabric.uses_sockets ? "this host has no RDMA card" : NULL;
        pash_net_stop(&net);
    }
    print_limit(out);
    if (problem)
        print_line("why", problem, out);
}

void pash_ofi_describe(FILE *out)
{
    struct pash_fabric_start start = {.npes = 2};
    const char *problem = pash_ofi_library_load();

    (void)fputs("Usable libfabric providers and their domains, best first:\n", out);
    if (!problem) {
        open_net(0, start.npes, 0);
        start.job = pash_ofi_ops.terms(&ofi.fabric);
        pash_ofi_ops.prepare(&ofi.fabric, &start);
        problem = pash_ofi_providers_list(print_line, out);
    }
    if (problem) {
        (void)fprintf(out, "  none, so jobs are limited to one host: %s\n", problem);
    } else {
        (void)fputs("\nA job across hosts would take:\n", out);
        print_choice(out, &start);
    }
    pash_ofi_sizes_unexport(&ofi.sizes);
}
