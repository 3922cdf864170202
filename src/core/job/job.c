#include "core/job/job.h"

struct pash_job pash_job;
