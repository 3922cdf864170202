/* The extensions' part in the last finalize. A process that is `exiting` keeps its memory, which
 * other exit handlers may read, and leaves the CUDA driver alone, which may have shut down. */
#ifndef PASH_EXT_ENTRY_FINALIZE_H
#define PASH_EXT_ENTRY_FINALIZE_H

#include <stdbool.h>

/* Before the PEs meet. */
void pash_extensions_disconnect(bool exiting);
/* After they have, when every context is quiet. */
void pash_extensions_clear(bool exiting);

#endif
