#!/bin/bash
# Checks each protocol model in this directory exhaustively, with Spin.
# shellcheck source=test/harness.sh
. "$(dirname "$0")/../harness.sh"

# verify MODEL: leaves Spin's verdict in $STDOUT.
verify() {
    need spin
    spin -a "$1"
    cc -O1 -DSAFETY -w pan.c -o pan
    run ./pan -m100000
    reject_stdout 'max search depth too small'
}

lock_is_right() {
    verify "$SUITE/lock.pml"
    expect_stdout 'errors: 0'
}

# Shows that the model can fail: here a PE leaves without waiting for its successor's link.
broken_lock_is_caught() {
    sed 's/:: else -> successor\[me\]; /:: else -> /' "$SUITE/lock.pml" >broken.pml
    verify broken.pml
    expect_stdout 'errors: 1'
}

check "the lock is exclusive, fair and free of deadlock" lock_is_right
check "a broken lock is caught" broken_lock_is_caught
