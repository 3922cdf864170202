# shellcheck shell=bash disable=SC2154 # suite.sh sets $pes
# The part of suite.sh in which no tool is on.

# ends SCENARIO STATUS REGEX...: in each pattern, @ stands for the culprit.
ends() {
    local pattern
    launch -n "$pes" accidents.c "$1"
    expect_status "$2"
    for pattern in "${@:3}"; do
        expect_stderr "${pattern//@/$(culprit)}"
    done
    expect_clean
}

crashes() {
    ! sanitized || skip "a sanitizer handles crashes itself"
    ends "$@"
}

everywhere "a killed PE" ends killed 137 '@ was killed by .*SIGKILL'

# dies_connecting MILLISECONDS: the others connect after that long.
dies_connecting() {
    launch -n "$pes" accidents.c dies_connecting "$1"
    expect_status 137
    expect_stderr 'PE 1 on .* was killed by .*SIGKILL'
    expect_clean
}
everywhere "a PE dies while it connects, after the others" dies_connecting 0
variant "a PE dies while it connects, before the others" dies_connecting 350

everywhere "a crash" crashes segfault 139 '@ was killed by .*SIGSEGV' \
    '@: note: crashed with SIGSEGV .* at address 0, in or after shmem_my_pe' \
    "@: note: +#0 store_nowhere $(at accidents.c store)$" "#1 do_segfault $(at accidents.c segfault)$"
variant "an abort" crashes aborts 134 '@: note: crashed with SIGABRT' "do_aborts $(at accidents.c abort)$"
variant "an abort while malloc holds its lock" crashes aborts_in_malloc 134 \
    "free_privately_twice $(at accidents.c free)$"
variant "a stack overflow" crashes overflows_stack 139 '@: note: +#1 recurse at accidents'
variant "a crash in a thread" crashes thread_crashes 139 '@: note: +#1 crash_in_thread at accidents'
variant "a crash in the library" crashes crashes_in_library 139 'at address 0x8, in or after shmem_putmem'
variant "a handler that chains to ours" crashes chains_handler 139 "program's handler ran" '#0 store_nowhere'

bare_crash() {
    ! sanitized || skip "a sanitizer handles crashes itself"
    hide_libdw
    launch -n "$pes" "LD_LIBRARY_PATH=$WORK" accidents.c segfault
    expect_status 139
    expect_stderr "$(culprit): note: +#0 \\? at accidents\\+0x[0-9a-f]+$"
    launch -n "$pes" SHMEM_BACKTRACE=0 accidents.c segfault
    expect_status 139
    reject_stderr 'crashed|#0'
    expect_clean
}
pes=$one_host check "a crash with no libdw, or no backtrace wanted" bare_crash

quietly_passes() {
    passes -n "$pes" accidents.c "$@"
    reject_stderr .
}

own_handler() {
    quietly_passes own_handler "$1"
    expect_count 3 recovered "$STDOUT"
}
everywhere "a handler installed before init" own_handler 1
variant "a handler installed after init" own_handler 0
if ! sanitized; then variant "the crash of a forked child is not the PE's" quietly_passes child_crashes; fi

core_dump() {
    [[ $(</proc/sys/kernel/core_pattern) == core && $(ulimit -Hc) == unlimited ]] ||
        skip "core dumps do not go to the working directory"
    crashes dumps_core 139 '@ was killed by .*SIGSEGV.* dumped core' '#0 store_nowhere'
    (($(du -k core* | cut -f1) < 500000)) || fail "the dump holds reserved memory"
    command -v gdb >/dev/null || return 0
    run gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'frame 0' -ex 'print counter' \
        "$(compile accidents.c)" core*
    expect_stdout "^#0 .*store_nowhere .*accidents.c"
    expect_stdout '= 4242$'
}
variant "a crash dumps core" core_dump

everywhere "exit(3)" ends exits_with_3 3 '@.*exited with status 3'
everywhere "exit(0) while others are in a collective" ends exits_with_0 1 \
    'shmem_barrier_all: error: waiting for @, which has exited; '
variant "_exit(0) while others are in a collective" ends vanishes 1 '@ ended with status 0 but without'
everywhere "exit(0) while others are in shmem_init" ends skips_init 1 '@ exited with status 0 before shmem_init'

never_finalize() {
    quietly_passes never_finalize
    expect_stdout '^read 42$'
}
everywhere "PEs that do not finalize still serve" never_finalize

global_exit() {
    launch -n "$pes" accidents.c global_exit "$1"
    expect_status "$1"
    expect_count 3 '^last words' "$STDOUT"
    expect_clean
}
everywhere "global exit with 0" global_exit 0
variant "global exit with 9" global_exit 9

launcher_gets() {
    # shellcheck disable=SC2317 # meddling calls it
    send_signal() { kill -"$signal" "$1"; }
    signal=$1 meddling send_signal accidents.c runs_for_ever
    expect_status "$2"
    expect_clean
}
everywhere "Ctrl-C" launcher_gets INT 130
variant "the launcher is terminated" launcher_gets TERM 143
everywhere "the launcher is killed" launcher_gets KILL 137

cut_link() { "$HOSTS_RSH" switch ip link set vh2 down; }

# The carrier comes back up to 1 s late, and mpirun hangs if its daemon starts without it.
mend_link() {
    local try
    "$HOSTS_RSH" switch ip link set vh2 up
    for ((try = 0; try < 200; try++)); do
        [[ $("$HOSTS_RSH" h2 ip -o link show eth0) == *"state UP"* &&
            $("$HOSTS_RSH" switch bridge link show dev vh2) == *forwarding* ]] && break
        sleep 0.05
    done
    ip neighbour flush all
    "$HOSTS_RSH" h2 ip neighbour flush all
}

# What is left on h2 must end by itself, but its launcher may need the link to learn that.
silence() {
    ! sanitized || full || skip "only the full run waits for it under a sanitizer"
    need_hosts
    trap mend_link EXIT
    meddling cut_link SHMEM_PEER_TIMEOUT=2 accidents.c "$1"
    expect_status 1
    expect_stderr 'PE 0 on h1: .*error: PE [12] on h2 has not answered for 2 s; .*SHMEM_PEER_TIMEOUT'
    mend_link
    expect_clean
}
pes=$two_hosts check "a link is cut under traffic" silence keeps_talking
pes=$two_hosts check "a link is cut while PEs only wait" silence runs_for_ever

silent_host() {
    launch -n 1+1 SHMEM_PEER_TIMEOUT=2 accidents.c stops
    expect_status 1
    expect_stderr 'PE 0 on h1: .*error: PE 1 on h2 has not answered for 2 s'
    expect_clean
}
check "a host goes silent" silent_host

interrupt_link() { cut_link && sleep "$seconds" && mend_link && touch 'done'; }
outage() {
    local seconds=$1
    meddling interrupt_link "${@:2}" accidents.c keeps_talking
    expect_status 0
    expect_count 3 'nothing was lost' "$STDOUT"
    expect_clean
}
pes=$two_hosts check "a short outage loses nothing" outage 1.5
# Left to itself, TCP tries again after 3.1 and 6.3 s, and after 12.7 and 25.5.
pes=$two_hosts check "an outage just short of the timeout loses nothing" outage 3.5 SHMEM_PEER_TIMEOUT=5
if full; then
    pes=$two_hosts check "a long outage loses nothing" outage 15 SHMEM_PEER_TIMEOUT=20
fi

everywhere "a bad PE" ends bad_pe 1 '@: shmem_long_p: error: PE 77 is out of range; use 0 to 2'
variant "a bad address" ends bad_address 1 '@: shmem_long_p: error: dest 0x.* not symmetric; use '
variant "a bad count" ends bad_count 1 '@: shmem_long_put: error: .*18446744073709551615.*; check '
variant "a bad alignment" ends bad_alignment 1 '@: shmem_int_atomic_inc: error: dest 0x.* misaligned; .* 4 bytes'
variant "a bad handle" ends bad_handle 1 '@: shmem_ctx_quiet: error: the context 0x7777 is invalid.*; use '
everywhere "use before init" ends before_init 1 '@: shmem_barrier_all: error: called before shmem_init; call '
variant "use after finalize" ends after_finalize 1 '@: shmem_quiet: error: called after shmem_finalize; move '
variant "an extra finalize" ends finalize_twice 0 'PE 0 .*shmem_finalize: warning: called more often than shmem_init'
variant "a lock set twice" ends locks_twice 1 '@: shmem_set_lock: error: this PE already holds'
everywhere "a lock set twice by the only thread" \
    ends last_thread_locks_twice 1 '@: shmem_set_lock: error: this PE already holds'
everywhere "a double free" ends free_twice 1 '@: shmem_free: error: 0x.* already freed.*; free '
variant "a wild free" ends wild_free 1 '@: shmem_free: error: 0x.* not in the symmetric heap; pass '

different_sizes() {
    ends different_sizes 0 'PE 0 on .*: shmem_malloc: warning: .* from 1000 to 100000 bytes'
    expect_count 1 . "$STDERR"
}
everywhere "different sizes for shmem_malloc" different_sizes
everywhere "too large a block is NULL" quietly_passes too_much_memory

# limited SCENARIO ULIMIT-FLAG LIMIT...: the first limit is too low; the others may be.
limited() {
    local limit
    ! sanitized || skip "a sanitizer has needs of its own"
    for limit in "${@:3}"; do
        launch -n "$pes" accidents.c "$1" "$limit"
        if ((STATUS != 0 || limit == $3)); then
            expect_status 1
            expect_stderr "$(culprit): shmem_.*error: .*ulimit $2"
        fi
        expect_clean
    done
}
descriptors=(4 12 19) megabytes=(16 200)
if full; then descriptors=({4..30}) megabytes=(16 32 64 100 128 200 256 400 600 1000 2000 4000); fi
everywhere "descriptors run out" limited few_descriptors -n "${descriptors[@]}"
variant "address space runs out" limited little_memory -v "${megabytes[@]}"
variant "no page need be locked" quietly_passes few_locked_pages 0
