#!/bin/bash
# AddressSanitizer and valgrind on symmetric blocks. See "Memory errors" in docs/debugging.md.
# shellcheck source=test/harness.sh
. "$(dirname "$0")/../harness.sh"
use_hosts 2

# Sets $program to blocks.c, built for $tool, and $command to what runs it under that.
prepare() {
    need "$tool"
    if [[ $tool == valgrind ]]; then
        ! sanitized || skip "valgrind cannot run a sanitized program"
        program=$(compile blocks.c -O0)
        command=(valgrind -q --error-exitcode=9 "$program")
        return
    fi
    ! sanitized || skip "the harness fails any report from a sanitized install"
    echo 'int main(void) { return 0; }' | "$tool" -fsanitize=address -x c - -o probe ||
        skip "$tool has no AddressSanitizer"
    program=$(OSHCC_CC=$tool compile blocks.c -O0 -fsanitize=address)
    command=("$program")
}

# is_reported PES MODE WHERE MADE [FREED]: the last two are marks in blocks.c.
is_reported() {
    local mark
    prepare
    launch -n "$1" "${command[@]}" "$2"
    expect_failure
    expect_stderr "is $3 a (symmetric block of 128 bytes|block of size 128)"
    for mark in "${@:4}"; do
        mark=$(at blocks.c "$mark")
        expect_stderr "(symmetric block .*|by .*\()${mark#at }\b"
    done
}

is_quiet() {
    prepare
    # PMIx and libfabric leak, so only a leak that comes of a symmetric block counts.
    [[ $tool != valgrind ]] ||
        command=(valgrind --leak-check=full --errors-for-leak-kinds=none "${command[@]:1}")
    passes -n "$1" "${@:3}" "${command[@]}" "$2"
    reject_stderr 'Sanitizer|Invalid|\((marks|memory|memory_checker)\.c:'
}

# The PEs exchange data, which arrives only if their layouts agree.
only_one_pe_has_it() {
    prepare
    passes -n 1 "$(compile blocks.c -O0)" behave : -n 1 "${command[@]}" behave
}

for tool in gcc clang valgrind; do
    for mode in malloc calloc align grown shrunk shmalloc; do
        [[ $tool == gcc || $mode == malloc || $mode == shrunk ]] || full || continue
        check "$tool: an overrun, $mode" is_reported 2 $mode "0 bytes after" $mode
    done
    check "$tool: an underrun" is_reported 2 underrun "1 bytes before" malloc
    check "$tool: a use after free" is_reported 2 freed "8 bytes inside" malloc free
    check "$tool: a use after a move" is_reported 2 moved "8 bytes inside" malloc move
    check "$tool: a use after free, across hosts" is_reported 1+1 freed "8 bytes inside" malloc free
    check "$tool: no false report" is_quiet 2 behave
    check "$tool: no false report, across hosts" is_quiet 1+1 behave
    check "$tool: a block may fill the heap" is_quiet 2 fill SHMEM_SYMMETRIC_SIZE=1M
    check "$tool: only one PE has it" only_one_pe_has_it
done

build_fortran() {
    [[ -x $PREFIX/bin/oshfort ]] || skip "the install has no Fortran binding"
    need gfortran
    COMPILER=oshfort compile sites.f90 -O0 -w -fcray-pointer "$@"
}

fortran_sites_are_the_programs() {
    local routine
    program=$(build_fortran) || exit
    passes -n 2 --check --profile "$program"
    expect_stderr "1 block \(32 bytes\) made $(at sites.f90 shpalloc) is left"
    expect_stderr "1 block \(4000 bytes\) made $(at sites.f90 shpclmove) is left"
    for routine in shmem_quiet shmem_fence shmem_barrier_all; do
        routine=$(at sites.f90 $routine)
        grep -Eq "\"${routine#at }\"" pashmina-profile.json || fail "the profile has no call $routine"
    done
}

fortran_overrun_is_reported() {
    tool=gcc prepare
    program=$(build_fortran -fsanitize=address) || exit
    launch -n 2 "$program" overrun
    expect_failure
    expect_stderr "0 bytes after a symmetric block of 32 bytes, allocated $(at sites.f90 shpalloc)"
}
check "Fortran's sites are in the program" fortran_sites_are_the_programs
check "Fortran's overrun is reported" fortran_overrun_is_reported
