#!/bin/bash
# The standard's routines and rules, in launched programs. See docs/testing.md.
# shellcheck source=test/harness.sh
. "$(dirname "$0")/../harness.sh"
use_hosts 3

# The typed program is large and only calls the library, so it is not worth optimising.
typed_program() { compile cases.c "$SUITE"/typed/*.c -O0 -Werror -Wl,-z,lazy; }
rules_program() { compile cases.c "$SUITE"/rules/*.c -Wl,-z,lazy; }

# every_pe_passes PES LAUNCH-ARGS...: and the library has nothing to complain of.
every_pe_passes() {
    passes -t 300 -n "$@"
    expect_count $(($1)) "^PE [0-9]+ of $(($1)) passed" "$STDOUT"
    reject_stderr 'pashmina: .*(warning|error): '
}

# cases PROGRAM PES [VAR=VALUE...] [FILE-OR-CASE...]
cases() {
    local program pes=$2 settings=()
    program=$("$1_program")
    shift 2
    while [[ ${1-} == *=* ]]; do
        settings+=("$1")
        shift
    done
    every_pe_passes "$pes" "${settings[@]}" "$program" "$@"
}

# model PES SEED THREADS [VAR=VALUE...]
model() {
    local steps=4000
    if full; then steps=40000; fi
    every_pe_passes "$1" "${@:4}" model.c "$2" "$3" $((steps / $3))
}

# routines PES [VAR=VALUE...]
routines() {
    check "typed routines at $1 PEs${2:+ with ${*:2}}" cases typed "$@"
    check "rules at $1 PEs${2:+ with ${*:2}}" cases rules "$@"
}

# everything PES [VAR=VALUE...]
everything() {
    local where="at $1 PEs${2:+ with ${*:2}}"
    routines "$@"
    check "model $where" model "$1" $(($1)) 1 "${@:2}"
    check "model in 4 threads $where" model "$1" $((100 + $1)) 4 "${@:2}"
}

# The dynamic linker binds a routine at its first call, and can say so.
every_function_is_called() {
    local setting=(LD_DEBUG=bindings "LD_DEBUG_OUTPUT=$WORK/bindings")
    cases typed 2 "${setting[@]}"
    cases rules 2 "${setting[@]}"
    passes "${setting[@]}" life_cycle.c start_pes_twice
    passes "${setting[@]}" life_cycle.c global_exit 0
    sed -n "s/.*binding file $(printf %s "$CACHE" | tr -c '[:alnum:]' .).* symbol \`\([^']*\)'.*/\1/p" bindings.* |
        sort -u >called
    tail -n +2 "$TOP/test/interface/functions.tsv" | cut -f1 | sort | comm -23 - called >missed
    [[ ! -s missed ]] || fail "never called: $(<missed)"
}

# gcc -dU lists the macros that a file expands.
every_generic_is_used() {
    local source
    for source in "$SUITE"/{typed,rules}/*.c; do
        "$OSHCC" -I"$TOP/test" -I"$TOP/src" -E -dU "$source"
    done | sed -n 's/^#define \(shmem_[a-z_]*\)(.*/\1/p' | sort -u >used
    awk '$2 == "generic" { print $1 }' "$TOP/test/interface/names.tsv" | sort | comm -23 - used >missed
    [[ ! -s missed ]] || fail "never used: $(<missed)"
}

# missing_order PES SEED HOW REGEX
missing_order() {
    passes -n "$1" "SHMEM_DELAY=$2" missing_order.c "$3"
    expect_stdout "^$4 stale of 100"
}

if sanitized thread; then
    check "threads at 3 PEs" cases rules 3 threads.c
    check "threads at 2+1 PEs" cases rules 2+1 threads.c
    check "model in 4 threads at 2 PEs" model 2 1 4
    check "model in 4 threads at 2+1 PEs" model 2+1 2 4
    check "model in 4 threads at 2 PEs with SHMEM_DELAY=1" model 2 3 4 SHMEM_DELAY=1
    exit
fi

if sanitized && ! full; then
    everything 2+1
else
    for pes in 1 2 3 1+1 2+1; do everything $pes; done
    check "rules at 1+1+1 PEs" cases rules 1+1+1
fi

if full; then
    for pes in 5 3+2 2+1+2; do everything $pes; done
    for pes in 2 5 1+1 2+1+2; do
        for setting in SHMEM_SHARE_STATIC=0 SHMEM_CHECK=1 SHMEM_DELAY={1,2,3}; do
            everything "$pes" "$setting"
        done
    done
    for pes in 1+1 2+1+2; do
        for setting in SHMEM_OFI_ATOMICS=native SHMEM_OFI_BATCH=0; do
            everything "$pes" "$setting"
        done
        everything "$pes" SHMEM_OFI_ATOMICS=native SHMEM_DELAY=4
    done
elif sanitized; then
    check "rules at 2 PEs with SHMEM_DELAY=1 SHMEM_CHECK=1" cases rules 2 SHMEM_DELAY=1 SHMEM_CHECK=1
else
    everything 3 SHMEM_SHARE_STATIC=0
    everything 3 SHMEM_CHECK=1
    everything 3 SHMEM_DELAY=1
    routines 1+1 SHMEM_OFI_ATOMICS=native
    check "rules at 2+1 PEs with SHMEM_CHECK=1" cases rules 2+1 SHMEM_CHECK=1
    check "rules at 2+1 PEs with SHMEM_DELAY=2" cases rules 2+1 SHMEM_DELAY=2
fi

# shellcheck source=test/api/jobs.sh
. "$SUITE/jobs.sh"

if sanitized; then exit; fi

check "every function is called" every_function_is_called
check "every generic is used" every_generic_is_used

for how in nothing sync session; do
    check "SHMEM_DELAY exposes $how in place of a fence" missing_order 2 1 $how '[1-9][0-9]*'
done
for how in fence quiet; do
    check "SHMEM_DELAY respects a $how" missing_order 2 1 $how 0
done
check "SHMEM_DELAY exposes a missing fence across hosts" missing_order 1+1 2 nothing '[1-9][0-9]*'
check "SHMEM_DELAY respects a fence across hosts" missing_order 1+1 2 fence 0
