/* See criterion.h. */
#ifndef TEST_PLAIN_REDIRECT_H
#define TEST_PLAIN_REDIRECT_H

#include <stdio.h>

void cr_redirect_stderr(void);
FILE *cr_get_redirected_stderr(void);

#endif
