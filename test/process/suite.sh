#!/bin/bash
# A PE as a process: its static data and heap under each way of linking, under tools and under
# limits, and its end.
# shellcheck source=test/harness.sh
. "$(dirname "$0")/../harness.sh"
use_hosts 2
ulimit -Sc 0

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

# pair_of PES SOURCE FLAG-OF-THE-SECOND [FLAG...]: one PE of each of two builds.
pair_of() {
    local first second hosts=()
    first=$(compile "$2" "${@:4}") second=$(compile "$2" "${@:3}")
    if [[ $1 == *+* ]]; then need_hosts && hosts=(--host "h1:1,h2:1"); fi
    run "$OSHRUN" "${hosts[@]}" -n 1 "$first" : -n 1 "$second"
}

builds_are_told_apart() {
    pair_of "$1" builds.c "${@:2}"
    expect_status 1
    expect_stderr 'PE 0 .*shmem_long_p: error: .*executable'
}

builds_agree() {
    pair_of "$@"
    expect_status 0
}

# Each of 4 PEs maps 4 heaps and 4 control segments of 64 MiB, in 2,930 MiB.
heap_fills_address_space() {
    local program
    program=$(compile limits.c)
    passes -n 4 SHMEM_HUGE_PAGES=off bash -c "ulimit -v 3000000 && exec $program fill 50"
    expect_count 4 '^got (500|550|600|650)$' "$STDOUT"
    expect_count 1 'shmem_malloc: note: no room for 1572864000 bytes: .*ulimit -v' "$STDERR"
}

# refusal_names ULIMIT-FLAGS REGEX [VAR=VALUE]
refusal_names() {
    passes -n 2 "${@:3}" bash -c "ulimit $1 && exec $(compile blocks.c) 600000000"
    expect_count 1 "note: no room for 600000000 bytes: .*$2" "$STDERR"
}

# dump_is_sparse SIGNAL [VAR=VALUE]
dump_is_sparse() {
    [[ $(</proc/sys/kernel/core_pattern) == core* && $(ulimit -Hc) == unlimited ]] ||
        skip "core dumps are not written to the current directory"
    ulimit -Sc unlimited
    run env SHMEM_HUGE_PAGES=off "${@:2}" "$(compile limits.c -DSPARSE=1024)" dump "$(kill -l "$1")"
    expect_status $((128 + $(kill -l "$1")))
    (($(du -m core* | cut -f1) < 100)) || fail "the dump takes $(du -m core*) MiB"
    grep -aq 'static keepsake' core* && grep -aq 'heap keepsake' core*
}

# output_survives PES HOW WHERE STATUS [LAUNCHER...]
output_survives() {
    local program files=3
    need g++
    program=$(COMPILER=oshc++ compile output.cpp)
    if (($# > 4)); then
        need "$5"
        run -t 30 "${@:5}" "$program" "$2" "$3"
        expect_failure
    else
        launch -t 30 -n "$1" "$program" "$2" "$3"
        expect_status "$4"
    fi
    expect_count 6 '^line$' "$STDOUT"
    reject_stdout 'not reached'
    [[ $2 != kill ]] || files=2
    cat c.* >records
    if [[ $2 == exit && $3 != unjoined ]]; then cat cxx.* >>records && files=6; fi
    expect_count $files '^record$' records
    expect_clean
}

# fortran_output_survives PES STATUS [ARG]
fortran_output_survives() {
    [[ -x $PREFIX/bin/oshfort ]] || skip "there is no Fortran compiler"
    launch -t 30 -n "$1" "$(COMPILER=oshfort compile output.f90 -w)" "${@:3}"
    expect_status "$2"
    cat fortran.* >records
    expect_count 3 '^record$' records
}

for pes in 3 2+1; do
    check "const sources at $pes PEs" passes -n $pes constants.c
    for where in waiting computing streaming sleeping deaf exiting unjoined; do
        [[ $pes == 3 || $where == waiting || $where == streaming ]] || full || continue
        check "global exit while $where at $pes PEs" output_survives $pes exit $where 5
    done
    check "global exit from a signal handler at $pes PEs" output_survives $pes handler streaming 5
    check "output survives an abort at $pes PEs" output_survives $pes abort computing 134
    check "output survives a kill at $pes PEs" output_survives $pes kill waiting 137
    check "Fortran's files survive a global exit at $pes PEs" fortran_output_survives $pes 5
    check "Fortran's files survive an abort at $pes PEs" fortran_output_survives $pes 134 abort
done
check "output survives an error" output_survives 3 misuse sleeping 1
check "output survives an abort without oshrun" \
    output_survives 3 abort waiting 134 mpiexec.hydra -launcher fork -n 3
check "const sources under SHMEM_CHECK and SHMEM_DELAY" \
    passes -n 2 SHMEM_CHECK=1 SHMEM_DELAY=1 constants.c
if full; then
    check "const sources with native atomics" passes -n 2+1 SHMEM_OFI_ATOMICS=native constants.c
fi
no_id=-Wl,--build-id=none
for pes in 2 1+1; do
    check "builds that differ in a constant at $pes PEs" \
        builds_agree $pes constants.c -DTAG=1 $no_id -pie -fPIE
    check "builds with other variables at $pes PEs" builds_are_told_apart $pes -DSWAP_VARIABLES $no_id
    check "cancelled threads at $pes PEs" passes -n $pes threads.c cancel
done
check "stripped builds with other fields" builds_are_told_apart 2 -DSWAP_FIELDS $no_id -s -no-pie
check "builds with other build ids" builds_are_told_apart 2 -DSWAP_FIELDS -Wl,--build-id
check "one build, stripped or not" builds_agree 2 builds.c -s $no_id
check "200 threads all advance" passes -n 1+1 threads.c crowd
check "the heap grows until ulimit -v is full" heap_fills_address_space
check "a refusal names ulimit -f" refusal_names "-f 500000" 'ulimit -f'
check "a refusal names SHMEM_SYMMETRIC_SIZE" \
    refusal_names "-c 0" SHMEM_SYMMETRIC_SIZE SHMEM_SYMMETRIC_SIZE=10m
check "a crash dumps what was touched" dump_is_sparse SEGV
check "SIGQUIT dumps what was touched" dump_is_sparse QUIT SHMEM_BACKTRACE=0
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
