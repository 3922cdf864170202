/* As much of Criterion as the unit tests use, for ThreadSanitizer, which forbids the addresses that
 * Criterion's runner maps. A failure prints its condition, and none of the test's own words. */
#ifndef TEST_PLAIN_CRITERION_H
#define TEST_PLAIN_CRITERION_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A suite is an entry with no name. */
struct plain_test {
    const char *suite, *name;
    void (*run)(void), (*init)(void), (*fini)(void);
    int timeout, exit_code;
    struct plain_test *next;
};

void plain_add(struct plain_test *test);
void plain_check(bool holds, const char *file, int line, const char *condition);

#define PLAIN_ENTRY(id, ...)                                \
    __attribute__((constructor)) static void add_##id(void) \
    {                                                       \
        static struct plain_test entry = {__VA_ARGS__};     \
        plain_add(&entry);                                  \
    }
#define TestSuite(group, ...) PLAIN_ENTRY(group, .suite = #group, __VA_ARGS__) struct plain_test
#define Test(group, test, ...)                                                         \
    static void group##_##test(void);                                                  \
    PLAIN_ENTRY(group##_##test, .suite = #group, .name = #test, .run = group##_##test, \
                __VA_ARGS__)                                                           \
    static void group##_##test(void)

#define cr_assert(condition, ...) plain_check(condition, __FILE__, __LINE__, #condition)
#define cr_assert_not(condition, ...) cr_assert(!(condition))
#define cr_assert_fail(...) cr_assert(false)
#define cr_assert_null(pointer, ...) cr_assert(!(pointer))
#define cr_assert_not_null(pointer, ...) cr_assert((pointer) != NULL)
#define cr_assert_eq(a, b, ...) cr_assert((a) == (b))
#define cr_assert_neq(a, b, ...) cr_assert((a) != (b))
#define cr_assert_lt(a, b, ...) cr_assert((a) < (b))
#define cr_assert_leq(a, b, ...) cr_assert((a) <= (b))
#define cr_assert_gt(a, b, ...) cr_assert((a) > (b))
#define cr_assert_geq(a, b, ...) cr_assert((a) >= (b))
#define cr_assert_str_eq(a, b, ...) cr_assert(strcmp(a, b) == 0)
#define cr_assert_arr_eq(a, b, size, ...) cr_assert(memcmp(a, b, size) == 0)

#define cr_expect cr_assert
#define cr_expect_not cr_assert_not
#define cr_expect_null cr_assert_null
#define cr_expect_eq cr_assert_eq
#define cr_expect_neq cr_assert_neq
#define cr_expect_gt cr_assert_gt
#define cr_expect_str_eq cr_assert_str_eq
#define cr_expect_str_empty(text, ...) cr_assert_str_eq(text, "")
#define cr_expect_arr_eq cr_assert_arr_eq

#endif
