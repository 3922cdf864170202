/* The list of tools. */
#ifndef PASH_DIAG_TOOLS_H
#define PASH_DIAG_TOOLS_H

/* Has those listen that the settings ask for: once a process, before any helper thread starts. */
void pash_tools_choose(void);

#endif
