# shellcheck shell=bash disable=SC2154 # suite.sh sets $pes
# The part of suite.sh for the profile's callers and for --trace.

layered() { compile layered.c -O2 -g -fomit-frame-pointer; }

# judge WHAT JSON
judge() {
    need python3
    python3 "$SUITE/layered.py" "$1" "$2" "$pes"
}

callers() {
    passes -n "$pes" --profile=p.json "$(layered)"
    judge callers p.json
    expect_stderr "~ from layer_add $(at layered.c layer) < main $(at layered.c often)$"
    expect_stderr 'bytes to self 1440000, host [0-9]+, network [0-9]+$'
}
everywhere "profile: callers and targets" callers

trace() {
    passes -n "$pes" --trace=t.json "$@" "$(layered)"
    judge trace t.json
}
everywhere "trace" trace
variant "trace with the other tools" trace --check --profile

# Each PE's clock is 1,000 s ahead of the one before.
trace_with_other_clocks() {
    local program
    unshare --time --monotonic 1 true || skip "time namespaces cannot be made here"
    program=$(layered)
    # shellcheck disable=SC2016 # for the inner shell
    passes -n "$pes" --trace=t.json sh -c \
        'exec unshare --time --fork --monotonic "$((${PMIX_RANK:-${PMI_RANK:-$$}} + 1))000" "$0"' "$program"
    judge trace t.json
}
everywhere "trace: clocks that differ" trace_with_other_clocks

capped_trace() {
    passes -n "$pes" SHMEM_TRACE=t.json SHMEM_TRACE_SIZE=16k "$(layered)"
    judge capped t.json
    expect_stderr 'later events were dropped; raise SHMEM_TRACE_SIZE'
}
variant "trace: the cap" capped_trace

impossible_trace() {
    local program
    program=$(layered)
    run "$OSHRUN" -n 2 --trace missing/t.json "$program"
    expect_status 1
    expect_stderr 'shmem_init: error: cannot write the trace .*missing/t.json: No such file'
    launch --trace=t.json SHMEM_TRACE_SIZE=1k "$program"
    expect_status 1
    expect_stderr 'raise SHMEM_TRACE_SIZE to 8192'
    run "$OSHRUN" -n 1 env SHMEM_TRACE=t.json "$program" : -n 1 "$program"
    expect_failure
    expect_stderr 'SHMEM_PROFILE and SHMEM_TRACE'
    passes --trace=/dev/full "$program"
    expect_stderr 'warning: cannot write the trace /dev/full: No space'
}
check "a trace that cannot be made" impossible_trace
