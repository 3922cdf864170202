/* For oshinfo: what a job across hosts would find here. */
#include "transports/ofi/endpoint.h"
#include "transports/ofi/fabric.h"
#include "transports/ofi/providers.h"
#include "transports/ofi/sizing.h"

#include <stdio.h>

static void print_line(const char *label, const char *text, void *out)
{
    (void)fprintf(out, "  %-20s %s\n", label, text);
}

static void print_limit(FILE *out)
{
    char text[128] = "unlimited";

    if (pash_lockable() != SIZE_MAX)
        (void)snprintf(text, sizeof text, "%zu KiB (ulimit -l)%s", pash_lockable() / PASH_KIB,
                       pash_sizes.is_reduced ? "; RDMA is faster with no limit" : "");
    print_line("locked memory", text, out);
}

/* Only starting it shows whether a provider works. */
static void print_choice(FILE *out)
{
    struct pash_endpoint endpoint = {.npes = 2};
    const char *problem = pash_endpoint_start(&endpoint, 0);
    bool by_request = false;

    print_line("provider", problem ? "none" : pash_fabric.provider, out);
    if (!problem) {
        print_line(pash_fabric.uses_sockets ? "interface" : "card", pash_fabric.domain, out);
        problem = endpoint.failure[0] ? endpoint.failure : pash_endpoint_why_tcp(&by_request);
        if (!problem && pash_fabric.uses_sockets)
            problem = "this host has no RDMA card";
        pash_endpoint_stop();
    }
    print_limit(out);
    if (problem)
        print_line("why", problem, out);
}

void pash_ofi_describe(FILE *out)
{
    struct pash_card_limits limits;
    const char *problem = pash_libfabric_load();

    (void)fputs("Usable libfabric providers and their domains, best first:\n", out);
    if (!problem) {
        pash_endpoint_size(2, pash_lockable(), pash_cards_limits(&limits));
        problem = pash_providers_list(print_line, out);
    }
    if (problem) {
        (void)fprintf(out, "  none, so jobs are limited to one host: %s\n", problem);
    } else {
        (void)fputs("\nA job across hosts would take:\n", out);
        print_choice(out);
    }
    pash_sizes_unexport();
}
