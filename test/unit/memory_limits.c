#include "util/memory_limits.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>

static char root[] = "/tmp/pashmina-limits-XXXXXX";

static void shell(const char *command)
{
    char line[1024];
    (void)snprintf(line, sizeof line, "cd %s && %s", root, command);
    cr_assert_eq(system(line), 0);
}

static void make_host(void)
{
    cr_assert(mkdtemp(root));
    shell("mkdir -p proc/self sys/fs/cgroup/job/step sys/fs/cgroup/memory/job && printf "
          "'MemTotal: 1000 kB\\nMemAvailable: 600 kB\\nSwapTotal: 100 kB\\nSwapFree: 50 kB\\n' "
          ">proc/meminfo");
}

static void remove_host(void)
{
    shell("rm -r \"$PWD\"");
}

TestSuite(memory_limits, .init = make_host, .fini = remove_host);

Test(memory_limits, count_swap)
{
    cr_expect_eq(pash_memory_limits(root).capacity, 1100 * 1024);
    cr_expect_eq(pash_memory_limits(root).available, 650 * 1024);
}

Test(memory_limits, follow_a_parent_cgroup_and_discount_its_cache)
{
    shell("echo 0::/job/step >proc/self/cgroup && cd sys/fs/cgroup/job && echo max "
          ">step/memory.max && echo 5000 >memory.max && echo 3000 >memory.current && "
          "printf 'inactive_file 700\\nactive_file 300\\n' >memory.stat");
    cr_expect_eq(pash_memory_limits(root).capacity, 5000);
    cr_expect_eq(pash_memory_limits(root).available, 3000);
}

Test(memory_limits, follow_cgroup_version_1)
{
    shell("printf '5:cpu:/other\\n4:memory:/job\\n' >proc/self/cgroup && cd "
          "sys/fs/cgroup/memory/job && echo 8000 >memory.limit_in_bytes && echo 9000 "
          ">memory.usage_in_bytes");
    cr_expect_eq(pash_memory_limits(root).capacity, 8000);
    cr_expect_eq(pash_memory_limits(root).available, 0);
}
