#include "util/settings.h"

#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <stdlib.h>
#include <string.h>

static struct pash_settings parsed;
static char problem[256];

static bool parse_with(const char *name, const char *value)
{
    cr_assert_eq(setenv(name, value, 1), 0);
    return pash_settings_parse(&parsed, problem, sizeof problem);
}

static void empty_environment(void)
{
    cr_assert_eq(clearenv(), 0);
}

TestSuite(settings, .init = empty_environment);

Test(settings, reads_sizes_as_the_standard_spells_them)
{
    static const struct {
        const char *text;
        uint64_t bytes;
    } cases[] = {{"0", 0},          {"4096", 4096},        {"20m", 20971520},
                 {"3.1M", 3250586}, {".5m", 524288},       {"0.5m", 524288},
                 {"20kk", 20480},   {"2Gbytes", 1U << 31}, {"1t", UINT64_C(1) << 40},
                 {" 8 k\r", 8192},  {"1e6", 1000000},      {"1.5", 2}};
    for (size_t i = 0; i < PASH_COUNT(cases); i++) {
        uint64_t bytes = 1;
        cr_expect(pash_parse_size(cases[i].text, &bytes), "%s", cases[i].text);
        cr_expect_eq(bytes, cases[i].bytes, "%s", cases[i].text);
    }
}

Test(settings, refuses_what_is_no_size)
{
    static const char *const cases[] = {"",    ".",   "m",    "-1",    "12x",  "0x10",
                                        "nan", "inf", "1,5m", "1.2.3", "1e99", "99999999999t"};
    for (size_t i = 0; i < PASH_COUNT(cases); i++)
        cr_expect_not(pash_parse_size(cases[i], &(uint64_t){0}), "%s", cases[i]);
}

Test(settings, has_defaults)
{
    cr_assert(parse_with("SHMEM_OFI_BATCH", ""));
    cr_expect(parsed.ofi_batch && parsed.share_static && !parsed.check && !parsed.debug);
    cr_expect(!parsed.symmetric_size.is_set && !parsed.delay.is_set && !parsed.ofi_provider);
    cr_expect_eq(parsed.ofi_batch_memory.value, 8 * PASH_MIB);
    cr_expect_eq(parsed.peer_timeout, 60);
    cr_expect_eq(parsed.ofi_atomics, PASH_ATOMICS_CPU);
}

Test(settings, prefers_shmem_to_sma)
{
    cr_assert(parse_with("SMA_SYMMETRIC_SIZE", "1k"));
    cr_expect_eq(parsed.symmetric_size.value, 1024);
    cr_assert(parse_with("SHMEM_SYMMETRIC_SIZE", "2k"));
    cr_expect_eq(parsed.symmetric_size.value, 2048);
}

Test(settings, takes_any_other_value_for_the_standard_flags)
{
    cr_assert(parse_with("SMA_INFO", "") && parse_with("SHMEM_VERSION", "2"));
    cr_expect(parsed.info && parsed.version);
}

Test(settings, reads_each_kind)
{
    cr_assert(parse_with("SHMEM_CHECK", "Yes") && parse_with("SHMEM_OFI_BATCH", "off") &&
              parse_with("SHMEM_DELAY", "7") && parse_with("SHMEM_TIMEOUT", "0.5") &&
              parse_with("SHMEM_WAIT", "YIELD") && parse_with("SHMEM_OFI_PROVIDER", "tcp;ofi_rxm"));
    cr_expect(parsed.check && !parsed.ofi_batch && parsed.delay.is_set && parsed.delay.value == 7);
    cr_expect_eq(parsed.timeout, 0.5);
    cr_expect_eq(parsed.wait, PASH_WAIT_YIELD);
    cr_expect_str_eq(parsed.ofi_provider, "tcp;ofi_rxm");
}

static void set_all(const char *value)
{
#define SETTING(name, field, kind, fallback, choices, meaning) \
    cr_assert_eq(setenv("SHMEM_" #name, value, 1), 0);
#include "util/settings.def"
#undef SETTING
}

Test(settings, all_read_off_alike)
{
    static const char *const words[] = {"0", "off", "No", "FALSE", " 0\r", "\tOff \r\n"};
    for (size_t i = 0; i < PASH_COUNT(words); i++) {
        set_all(words[i]);
        cr_assert(pash_settings_parse(&parsed, problem, sizeof problem), "%s", problem);
        cr_expect(!parsed.version && !parsed.info && !parsed.debug && !parsed.check);
        cr_expect(!parsed.share_static && !parsed.ofi_batch && !parsed.backtrace && !parsed.stats);
        cr_expect_eq(parsed.symmetric_size.is_set, strchr(words[i], '0') != NULL);
        cr_expect(!parsed.delay.is_set);
        cr_expect(!parsed.profile && !parsed.algorithms && !parsed.ofi_provider);
        cr_expect(!parsed.ofi_domain && !parsed.ofi_library);
        cr_expect(parsed.timeout == 0 && parsed.peer_timeout == 0);
        cr_expect(parsed.huge_pages == PASH_HUGE_PAGES_OFF && parsed.wait == PASH_WAIT_AUTO);
        cr_expect_neq(parsed.ofi_congestion, PASH_CONGESTION_AUTO);
        cr_expect_eq(parsed.ofi_batch_memory.value, 8 * PASH_MIB);
    }
}

Test(settings, all_ignore_surrounding_white_space)
{
    set_all(" \r");
    cr_assert(parse_with("SHMEM_CHECK", " 1\r") && parse_with("SHMEM_WAIT", "\tspin\r") &&
              parse_with("SHMEM_DELAY", " 3\r") && parse_with("SHMEM_TIMEOUT", " 2.5\r") &&
              parse_with("SHMEM_HUGE_PAGES", "1 ") && parse_with("SHMEM_PROFILE", " a b.json\r"));
    cr_expect(parsed.check && parsed.wait == PASH_WAIT_SPIN && parsed.delay.value == 3);
    cr_expect(parsed.timeout == 2.5 && parsed.huge_pages == PASH_HUGE_PAGES_ON);
    cr_expect(parsed.share_static && !parsed.ofi_provider);
    cr_expect_str_eq(parsed.profile, "a b.json");
}

Test(settings, names_the_value_and_the_remedy)
{
    static const char *const cases[][3] = {
        {"SMA_SYMMETRIC_SIZE", "big",
         "SMA_SYMMETRIC_SIZE=big is invalid; use a size such as 4096, 512m or 1.5G"},
        {"SHMEM_CHECK", "2", "SHMEM_CHECK=2 is invalid; use 1 or 0"},
        {"SHMEM_DELAY", "-1", "SHMEM_DELAY=-1 is invalid; use a whole number, 0 or more"},
        {"SHMEM_OFI_ATOMICS", "nic", "SHMEM_OFI_ATOMICS=nic is invalid; use cpu|native"},
        {"SHMEM_TIMEOUT", "5m",
         "SHMEM_TIMEOUT=5m is invalid; use a number of seconds such as 60 or 0.5"}};
    for (size_t i = 0; i < PASH_COUNT(cases); i++) {
        empty_environment();
        cr_expect_not(parse_with(cases[i][0], cases[i][1]));
        cr_expect_str_eq(problem, cases[i][2]);
    }
}

Test(settings, warns_once_of_a_misspelt_name, .init = cr_redirect_stderr)
{
    char text[512] = "";
    cr_assert(parse_with("SHMEM_SYMETRIC_SIZE", "1g") && parse_with("SHMEM_DEBUG", "1"));
    pash_settings_warn_unknown();
    cr_assert_eq(fclose(stderr), 0);
    cr_assert_gt(fread(text, 1, sizeof text - 1, cr_get_redirected_stderr()), 0);
    cr_expect(strstr(text, "SHMEM_SYMETRIC_SIZE is not a setting"));
    cr_expect(strstr(text, "the nearest name is SHMEM_SYMMETRIC_SIZE\n"));
    cr_expect_eq(strchr(text, '\n'), strrchr(text, '\n'));
}
