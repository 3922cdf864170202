#!/bin/bash
# Ten times the objects cost about ten times the CPU time.
# shellcheck source=test/harness.sh
. "$(dirname "$0")/../harness.sh"
use_hosts 2

# Noise can spoil one measurement. Each try is a new job, since tables keep their size.
scales() {
    local try
    for try in 1 2 3 4; do
        launch "$@"
        if ((STATUS == 0)) || ! grep -q 'times as long' "$STDERR"; then
            break
        fi
        echo "try $try: $(<"$STDERR")"
    done
    expect_status 0
    expect_clean
}

for kind in teams queues contexts psyncs requests regions spaces blocks fortran-locks; do
    check "$kind" scales -n 1 objects.c $kind
done
check "contexts under SHMEM_DELAY" scales -n 1 SHMEM_DELAY=1 objects.c contexts
check "the records of SHMEM_CHECK" scales -n 1 SHMEM_CHECK=1 objects.c teams contexts requests blocks
check "pending collectives" scales -n 2 objects.c collectives
check "across hosts" scales -n 1+1 objects.c requests regions
if full; then
    for pes in 2 1+1; do
        for setting in SHMEM_CHECK={0,1} SHMEM_DELAY=1; do
            for kind in teams queues contexts requests collectives regions spaces blocks; do
                check "$kind at $pes PEs with $setting" scales -n $pes -t 600 "$setting" objects.c $kind
            done
        done
    done
fi
