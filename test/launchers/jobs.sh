# shellcheck shell=bash
# Tests that hold under every launcher. STARTER is the command that starts 2 PEs on h1 and 1 on h2,
# or 3 on one host; LAST_HOST is where PE 2 runs.

start() { run -t 60 "${STARTER[@]}" "$@"; }

# interrupt_with STEPS PROGRAM...: see ./interrupt.
interrupt_with() { run -t 60 "$SUITE/interrupt" "$STDOUT" "$STDERR" "$1" "${STARTER[@]}" "${@:2}"; }

runs_checked_job() {
    start "$(compile job.c)"
    expect_status 0
    expect_count 3 '^PE . finished$' "$STDOUT"
    if [[ $LAST_HOST == h2 ]]; then
        expect_count 2 '^PE [01] of 3 on h1 with 2$' "$STDOUT"
        expect_stdout '^PE 2 of 3 on h2 with 1$'
    else
        expect_count 3 "^PE . of 3 on $LAST_HOST with 3$" "$STDOUT"
    fi
    expect_clean
}

global_exit_ends_job() {
    start "$(compile job.c)" global-exit "$1"
    expect_status "$1"
    expect_count 3 'left this unflushed' "$STDOUT"
    expect_clean
}

killed_pe_is_named() {
    start "$(compile job.c)" kill
    expect_status 137
    expect_stderr "PE 2 on $LAST_HOST was killed by signal 9 .SIGKILL"
    expect_count 2 'left this unflushed' "$STDOUT"
    expect_clean
}

exit_status_is_kept() {
    start "$(compile job.c)" "$1" "$2"
    expect_status "$2"
    (($2 == 0)) || expect_stderr "PE 2 on $LAST_HOST"
    (($2 != 0)) || expect_count 2 '^PE . finished$' "$STDOUT"
    expect_clean
}

vanished_pe_is_named() {
    start "$(compile job.c)" vanish
    expect_status 1
    expect_stderr "PE 2 on $LAST_HOST ended with status 0 but without shmem_finalize"
    expect_clean
}

# shellcheck disable=SC2016 # for the PEs' shells
only_last_pe='if [ "${PMIX_RANK-$PMI_RANK}" = 2 ]; then eval "$1"; fi; exec "$0"'

absent_pe_is_named() {
    start sh -c "$only_last_pe" "$(compile job.c)" 'exit 0'
    expect_status 1
    expect_stderr "PE 2 on $LAST_HOST exited with status 0 before shmem_init"
    expect_clean
}

death_behind_wrapper_is_seen() {
    # shellcheck disable=SC2016
    start sh -c '"$0" kill; sleep 100' "$(compile job.c)"
    expect_failure
    expect_stderr "PE 2 on $LAST_HOST ended without shmem_finalize"
    expect_clean
}

late_pe_times_out() {
    start --timeout 1 sh -c "$only_last_pe" "$(compile job.c)" 'sleep 100'
    expect_status 124
    expect_stderr 'before shmem_init|not yet started'
    expect_clean
}

signal_ends_job() {
    # shellcheck disable=SC2016
    interrupt_with "$1" sh -c 'sleep 100 & "$0" hang; true' "$(compile job.c)"
    expect_status "$2"
    expect_clean
}

control_c_ends_job() {
    need script
    local command
    command=$(printf '%q ' exec "${STARTER[@]}" "$(compile job.c)" hang)
    # shellcheck disable=SC2016
    run -t 60 bash -c '{ until (($(grep -c "^PE . of 3" "$0") == 3)); do sleep 0.05; done
        printf "\003"; until grep -q "was ended by" "$0"; do sleep 0.05; done; } |
        SHELL=bash script -qefc "$1" /dev/null' "$STDOUT" "$command"
    expect_status 130
    expect_clean
}

# The report reaches standard error, and the job lives on to get SIGUSR1 just once.
signals_are_answered() {
    interrupt_with ALRM,/shmem_,USR1 "$(compile job.c)" signal
    expect_status 0
    expect_count 3 '^PE . got 1$' "$STDOUT"
    expect_clean
}

surroundings_arrive() {
    mkdir 'my dir'
    echo 'for PE 0' >input
    export SHMEM_SYMMETRIC_SIZE=3m NAMED='by name'
    # shellcheck disable=SC2016
    start --wdir 'my dir' --tag-output -x NAMED -x 'GIVEN=a "b" $c' -genv OTHER '' sh -c \
        'echo "${PWD##*/}|$SHMEM_SYMMETRIC_SIZE|$NAMED|$GIVEN|${OTHER-unset}|$#|$*|$(cat)"' \
        - 'a b' '' --mca x '%41;`id`' <input
    expect_status 0
    # shellcheck disable=SC2016
    local common='my dir|3m|by name|a "b" $c||5|a b  --mca x %41;`id`|'
    printf '%s\n' "[0] ${common}for PE 0" "[1] $common" "[2] $common" | diff - <(sort "$STDOUT")
}

missing_program_is_named() {
    start ./absent
    expect_status 127
    expect_stderr 'cannot run ./absent on .*: No such file'
    expect_clean
}

# PMIx leaks, which is not the program's fault.
leak_checker_is_content() {
    ! sanitized || skip "the install has its own sanitizer"
    echo 'int main(void) { return 0; }' >empty.c
    { cc -fsanitize=address empty.c && ./a.out; } || skip "AddressSanitizer does not work here"
    start "$(compile job.c -fsanitize=address)"
    expect_status 0
    reject_stderr LeakSanitizer
}

start_with_mpi() {
    need mpicc.openmpi
    export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp ASAN_OPTIONS=detect_leaks=0
    start "$(OSHCC_CC=mpicc.openmpi compile with_mpi.c)" "$@"
}

mpi_shares_the_job() {
    start_with_mpi "$@"
    expect_status 0
    expect_count 3 '^rank . of 3 agrees$' "$STDOUT"
    expect_clean
}

lone_mpi_is_refused() {
    start_with_mpi mpi mpi
    expect_failure
    expect_stderr 'shmem_init.*: error: MPI_Init started Open MPI as a job of one process'
}

mpi_abort_ends_job() {
    start_with_mpi mpi abort
    expect_status 5
    expect_clean
}

# Programs that a launcher starts by itself.
check_direct() {
    check "$1: a checked job" "$2" runs_checked_job
    check "$1: shmem_global_exit(7)" "$2" global_exit_ends_job 7
    if full; then check "$1: shmem_global_exit(0)" "$2" global_exit_ends_job 0; fi
}

# Programs that oshrun starts, by itself or through a launcher.
check_supervised() {
    check_direct "$@"
    check "$1: a killed PE" "$2" killed_pe_is_named
    check "$1: SIGKILL leaves nothing" "$2" signal_ends_job KILL 137
    check "$1: a report, and SIGUSR1" "$2" signals_are_answered
    check "$1: variables, directory, arguments and input" "$2" surroundings_arrive
    full || [[ ${3-} == thoroughly ]] || return 0
    check "$1: a PE that exits before shmem_init" "$2" absent_pe_is_named
    check "$1: exit(3)" "$2" exit_status_is_kept exit 3
    check "$1: _exit(3) after shmem_finalize" "$2" exit_status_is_kept after-finalize 3
    check "$1: _exit(0) after shmem_finalize" "$2" exit_status_is_kept after-finalize 0
    check "$1: _exit(0) in mid-job" "$2" vanished_pe_is_named
    check "$1: a death behind a wrapper" "$2" death_behind_wrapper_is_seen
    check "$1: --timeout before shmem_init" "$2" late_pe_times_out
    check "$1: SIGINT leaves nothing" "$2" signal_ends_job INT 130
    check "$1: Ctrl-C on a terminal" "$2" control_c_ends_job
    check "$1: a missing program" "$2" missing_program_is_named
}
