/* Spaces and regions as the added segments of core/memory/segment.h. */
#ifndef PASH_EXT_SEGMENTS_H
#define PASH_EXT_SEGMENTS_H

/* Before any neighbour can relay an operation here. */
void pash_extension_segments_start(void);

#endif
