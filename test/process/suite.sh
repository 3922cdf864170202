#!/bin/bash
# A PE as a process: its static data and heap under each way of linking, under tools and under
# limits, and its end.
# shellcheck source=test/harness.sh
. "$(dirname "$0")/../harness.sh"
use_hosts 2

small=-DSPARSE_LONGS=100000

# linked FLAG...
linked() { passes -n 3 "$(compile sharing.c "$@")"; }

linked_by() {
    need "ld.$1"
    linked "-fuse-ld=$1"
}

medium_model() {
    [[ $(uname -m) == x86_64 ]] || skip "the medium code model is x86-64's"
    linked -mcmodel=medium
}

# under TOOL [ARG...]
under() {
    need "$1"
    passes -n 2 "$@" "$(compile sharing.c $small)"
}

# limited ULIMIT-FLAGS BYTES
limited() { launch -n 2 bash -c "ulimit $1 && exec $(compile blocks.c) $2"; }

# allocation ULIMIT-FLAGS BYTES OUTCOME
allocation() {
    limited "$1" "$2"
    expect_status 0
    expect_count 2 "^$3" "$STDOUT"
}

tiny_file_limit_is_named() {
    limited "-f 1000" 8
    expect_failure
    expect_stderr 'PE [01] .*shmem_init: error: .*ulimit -f'
    expect_clean
}

# The leader of a host holds two descriptors for each neighbour at start-up.
few_descriptors_suffice() {
    passes -n 40 bash -c "ulimit -Sn 90 && exec $(compile blocks.c) 8"
    expect_count 40 '^allocated' "$STDOUT"
}

huge_pages_follow_the_setting() {
    passes -n 2 SHMEM_HUGE_PAGES=off blocks.c 16000000
    expect_count 2 '^allocated, 0 KiB' "$STDOUT"
    passes -n 2 SHMEM_DEBUG=1 blocks.c 16000000
    if grep -q 'no huge pages' "$STDERR"; then skip "this kernel does not collapse shared memory"; fi
    expect_count 2 '^allocated, [1-9][0-9]{3,} KiB' "$STDOUT"
}

# last_thread PES [ARG]
last_thread() {
    passes -t 30 -n "$1" last_thread.c "${@:2}"
    expect_count 2 '^2 arrived' "$STDOUT"
}

# ends PES SCENARIO STATUS [MESSAGE]
ends() {
    launch -t 15 -n "$1" endings.c "$2"
    expect_status "$3"
    if (($# > 3)); then expect_stderr "$4"; fi
    expect_clean
}

check "a position-independent executable" linked -pie -fPIE
check "a fixed-address executable" linked -no-pie -fno-pie
check "full RELRO" linked -Wl,-z,relro,-z,now
check "no RELRO" linked -Wl,-z,norelro
check "the gold linker" linked_by gold
check "the lld linker" linked_by lld
check "two writable segments" medium_model
check "a program built with ASan" linked -fsanitize=address $small
check "a fork before shmem_init" passes -n 3 "$(compile sharing.c)" fork
check "descriptors closed before shmem_init" passes -n 3 "$(compile sharing.c $small)" close
check "under valgrind" under valgrind -q --error-exitcode=9 --undef-value-errors=no
check "under gdb" under gdb -q -batch -return-child-result -ex run
check "a small block under ulimit -v" allocation "-v 2000000" 50000000 allocated
check "a large block under ulimit -v" allocation "-v 2000000" 3000000000 refused
check "a small block under ulimit -f" allocation "-f 500000" 50000000 allocated
check "a large block under ulimit -f" allocation "-f 500000" 600000000 refused
check "a tiny ulimit -f is named" tiny_file_limit_is_named
check "a low soft limit on descriptors" few_descriptors_suffice
check "huge pages follow the setting" huge_pages_follow_the_setting
check "waits beside busy threads leave the scheduling as it was" \
    passes -n 4 SHMEM_WAIT=yield busy_neighbour.c
check "the last thread's end is the PE's" last_thread 2
check "the last thread's end is the PE's, unfinalized and across hosts" last_thread 1+1 unfinalized
for pes in 2 1+1; do
    check "exit(3) with finalize as a handler at $pes PEs" ends $pes fail_with_finalize_handler 3
    check "an exit before the others' second init at $pes PEs" ends $pes leave_before_second_init 1 'PE 1 on '
    check "a global exit whose handler joins a thread at $pes PEs" ends $pes global_exit_joins_worker 5
    check "main returns during a global exit at $pes PEs" ends $pes main_returns_during_global_exit 5
    check "main returns while a thread polls at $pes PEs" ends $pes return_while_worker_polls 0
done
check "the heap never reads as zeros after finalize" ends 1 read_heap_after_finalize 139
check "fork and exec need no room for the heap" ends 2 fork_without_room 0 'the child cannot use the heap'
check "two masks in turn starve no index" ends 1 alternate_masks 0
