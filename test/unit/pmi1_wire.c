#include "pmi/pmi1_wire.h"

#include <criterion/criterion.h>

Test(pmi1, fields_are_found_by_name)
{
    static const char reply[] = "cmd=get_result  xvalue=1 value=a=b rc=0 empty=\r\n";
    char value[4];

    cr_expect(pash_pmi1_field(reply, "value", value, sizeof value));
    cr_expect_str_eq(value, "a=b");
    cr_expect(pash_pmi1_field(reply, "empty", value, sizeof value));
    cr_expect_str_empty(value);
    cr_expect(!pash_pmi1_field(reply, "val", value, sizeof value));
    cr_expect(!pash_pmi1_field(reply, "value", value, 3));
}

Test(pmi1, bytes_survive_encoding)
{
    const unsigned char bytes[] = {0, 0x7F, 0xA0, 0xFF};
    unsigned char decoded[sizeof bytes];
    char text[2 * sizeof bytes + 1];

    pash_pmi1_encode(bytes, sizeof bytes, text);
    cr_expect_str_eq(text, "007fa0ff");
    cr_assert(pash_pmi1_decode(text, decoded, sizeof decoded));
    cr_expect_arr_eq(decoded, bytes, sizeof bytes);
    cr_expect(!pash_pmi1_decode("007", decoded, 1));
    cr_expect(!pash_pmi1_decode("0g", decoded, 1));
}

Test(pmi1, the_mapping_wraps_around)
{
    const int expected[] = {0, 0, 1, 1, 2, 0, 0};
    int hosts[7];

    cr_assert(pash_pmi1_mapping("(vector,(0,2,2),(2,1,1))", 7, hosts));
    cr_expect_arr_eq(hosts, expected, sizeof expected);
    cr_expect(!pash_pmi1_mapping("(vector)", 7, hosts));
    cr_expect(!pash_pmi1_mapping("(vector,(0,0,0))", 7, hosts));
    cr_expect(!pash_pmi1_mapping("(vector,(0,2,2)", 7, hosts));
    cr_expect(!pash_pmi1_mapping("(vector,(2147483647,2,1))", 7, hosts));
}
