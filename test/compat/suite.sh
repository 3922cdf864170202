#!/bin/bash
# Programs that were built with Open MPI, on our liboshmem.so.40. See docs/migrating.md.
# shellcheck source=test/harness.sh
. "$(dirname "$0")/../harness.sh"
use_hosts 2

folder=$PREFIX/lib/pashmina/compat
said='oshrun: note: the program runs on Pashmina in place of Open MPI'

# Sets $peer to the folder in which Open MPI 4 or 5 is installed.
choose() {
    peer=/usr
    [[ $1 == 4 ]] || { need_ompi5 && peer=$OMPI5; }
    "$peer/bin/oshcc" --showme:libs 2>&1 | grep -qw oshmem || skip "Open MPI $1 is not installed"
}

# build VERSION [FLAG...]
build() {
    choose "$1"
    OSHMEM_CC=cc "$peer/bin/oshcc" -g "$SUITE/peer.c" "${@:2}" -o peer
}

# runs PES [LAUNCH-ARGS...]
runs() {
    passes -n "$@" "$WORK/peer"
    expect_count $(($1)) '^Pashmina' "$STDOUT"
    expect_count 1 "$said" "$STDERR"
    reject_stderr 'warning|error'
}

unchanged() { build "$1" && runs "${@:2}"; }
with_rpath() { build 5 -Wl,--disable-new-dtags,-z,now && runs 2+1; }

agrees_with_its_header() {
    build "$1" -DCOMPARES_NAME
    passes -n 2 "$WORK/peer"
    expect_count 2 open-mpi.org "$STDOUT"
}

through_a_wrapper() {
    build 4
    passes -n 2 env UNUSED=1 "$WORK/peer"
    expect_count 2 '^Pashmina' "$STDOUT"
    passes -n 2 "LD_LIBRARY_PATH=$folder" sh -c "exec $WORK/peer"
    expect_count 2 '^Pashmina' "$STDOUT"
    passes -n 2 SHMEM_COMPAT=1 sh -c "exec $WORK/peer"
    expect_count 2 '^Pashmina' "$STDOUT"
}

can_be_turned_off() {
    build 4
    # The loader then only lists what it would load.
    launch -n 1 SHMEM_COMPAT=0 LD_TRACE_LOADED_OBJECTS=1 "$WORK/peer"
    expect_stdout 'liboshmem.so.40 => /'
    reject_stdout pashmina
    reject_stderr "$said"
}

native_is_left_alone() {
    passes -n 1 printenv LD_LIBRARY_PATH
    reject_stdout compat
    reject_stderr .
}

is_refused_by_name() {
    build 5
    launch REFUSED=1 "$WORK/peer"
    expect_status 1
    expect_stderr 'shmemx_alltoall_global_nb: error: Pashmina has nothing like this'
}

names_of() { nm -D --defined-only --without-symbol-versions "$1" | awk '{ print $3 }' | sort -u; }

covers_every_name() {
    local directory
    choose "$1"
    directory=$(OSHMEM_CC=cc "$peer/bin/oshcc" --showme:libdirs)
    names_of "${directory%% *}/liboshmem.so" |
        grep -Ei '^p?(shmem|shp|shmalloc|shfree|shrealloc|start_pes|_?my_pe|_?num_pes)|^oshmem_(ctx_default|team_(world|shared))$' >theirs
    (($(wc -l <theirs) > 1000))
    names_of "$folder/liboshmem.so.40" | comm -13 - theirs >missing
    [[ ! -s missing ]] || fail "missing: $(<missing)"
}

# Neither packaged Open MPI has the Fortran routines, so this links to ours.
fortran() {
    need gfortran
    [[ -x $PREFIX/bin/oshfort ]] || skip "the Fortran binding was not built"
    choose 4
    # shellcheck disable=SC2046 # several flags
    gfortran "$@" $("$peer/bin/oshcc" --showme:compile) "$SUITE/peer.f90" "$folder/liboshmem.so.40" -o peer
    passes -n 2+1 "$WORK/peer"
}

for version in 4 5; do
    check "built with Open MPI $version, on one host" unchanged $version 3
    check "built with Open MPI $version, across hosts" unchanged $version 2+2
    check "the vendor's name is that of Open MPI $version's header" agrees_with_its_header $version
    check "every name of Open MPI $version" covers_every_name $version
done
check "under --check" unchanged 4 3 --check
check "with an RPATH to Open MPI" with_rpath
check "through a wrapper" through_a_wrapper
check "SHMEM_COMPAT=0" can_be_turned_off
check "other programs are left alone" native_is_left_alone
check "a routine that cannot work is named" is_refused_by_name
check "Fortran" fortran
check "Fortran with two underscores" fortran -fsecond-underscore
