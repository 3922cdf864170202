/* This host's RDMA cards: what libfabric does not tell of their limits, and why one may be of no
 * use. */
#ifndef PASH_TRANSPORTS_OFI_CARDS_H
#define PASH_TRANSPORTS_OFI_CARDS_H

#include <stdbool.h>
#include <stddef.h>

/* The least over all cards. */
struct pash_ofi_card_limits {
    size_t completions;     /* entries of a completion queue */
    size_t queue;           /* requests of one connection */
    size_t shared_receives; /* 0 if connections cannot share a receive queue */
};

/* False if the libibverbs that libfabric uses finds no card. libfabric has been loaded. */
bool pash_ofi_cards_limits(struct pash_ofi_card_limits *limits);

/* The likely reason for which libfabric does not offer a card, with the remedy. */
const char *pash_ofi_card_diagnose(const char *card);

#endif
