#include "diag/diag.h"

bool pash_diag_on;

void pash_diag_start(void) {}

void pash_diag_finish(void) {}

void pash_diag_enter(void) {}

void pash_diag_leave(void) {}
