# shellcheck shell=bash
# shellcheck disable=SC2016 # quoted commands are for other shells
# oshrun behaves in a shell as any command does. STARTER is as in jobs.sh.

# in_shell SCRIPT: there, "$@" is STARTER.
in_shell() { run -t 60 bash -c "$1" - "${STARTER[@]}"; }

# Endless output, in long lines, since prterun forwards nothing under a flood of short ones.
export FLOOD='while printf "%0999d\n" $(seq 40); do sleep 0.02; done'

closed_pipe_ends_job_quietly() {
    in_shell '"$@" sh -c "$FLOOD" | head -n 1; exit "${PIPESTATUS[0]}"'
    expect_status 141
    expect_count 1 '^0+1$' "$STDOUT"
    reject_stderr 'oshrun|SIG|signal'
    expect_clean
}

failed_output_fails_job() {
    in_shell '"$@" sh -c "$FLOOD" >/dev/full'
    expect_status 1
    expect_stderr 'error: output was lost: No space'
    expect_clean
}

any_lost_output_counts() {
    JOB=$(compile job.c) in_shell '"$@" "$JOB" global-exit 0 >/dev/full'
    expect_status 1
    in_shell '"$@" echo lost >&-'
    expect_status 1
    expect_stderr 'error: output was lost: Bad file'
    in_shell '"$@" true <&- >&- 2>&-'
    expect_status 0
}

# The shell holds the pipe open, and never reads.
blocked='mkfifo pipe; exec 3<>pipe;'

timeout_ends_blocked_job() {
    in_shell "$blocked"' "$@" --timeout 1 sh -c "$FLOOD >&2 & $FLOOD" >pipe 2>&1'
    expect_status 124
    expect_clean
}

timeout_ends_wait_for_reader() {
    in_shell "$blocked"' "$@" --timeout 1 seq 9000 >pipe'
    expect_status 124
    expect_stderr 'output was lost'
}

signal_ends_blocked_job() {
    in_shell "$blocked"' "$@" sh -c "$FLOOD" >pipe 2>&1 & read -r <&3; sleep 0.5
        kill -ALRM $!; sleep 0.1; kill $!; wait $!'
    expect_status 143
    expect_clean
}

slow_reader_gets_everything() {
    in_shell '"$@" seq 100000 | { sleep 4; wc -c; }'
    expect_stdout "^$((3 * $(seq 100000 | wc -c)))$"
}

unread_input_is_left() {
    printf '%s\n' one 'for PE 0' two three >list
    in_shell 'loop() {
            read -r word && "$@" sh -c "read -r line && echo $word \$line || true"
            while read -r word; do "$@" echo "$word"; done
        }
        cat list | loop "$@"
        [[ -z ${PASHMINA_TEST_FULL-} ]] || loop "$@" <list >from-file'
    [[ $(xargs <"$STDOUT") == 'one for PE 0 two two two three three three' ]] || fail "input was taken"
    if full; then diff "$STDOUT" from-file; fi
}

much_input_arrives() {
    seq 500000 >numbers
    in_shell '"$@" cksum <numbers && cat numbers | "$@" cksum && yes | "$@" true'
    expect_status 0
    expect_count 2 "^$(cksum <numbers)$" "$STDOUT"
}

# Only a terminal would let a signal cut short a write that has room.
pes_get_terminal_only_from_user() {
    start sh -c 'test ! -t 1'
    expect_status 0
    start --interactive sh -c 'test -t 1'
    expect_status 0
}

job_control_works() {
    need script
    run -t 60 "$SUITE/job-control" "${STARTER[@]}"
    expect_status 0
    expect_stdout '^the shell got first'
    expect_stdout '^PE 0 got second'
    expect_clean
}

control_c_ends_loop() {
    need script
    local command
    command="for i in 1 2; do $(printf '%q ' "${STARTER[@]}") sh -c 'touch \$0; sleep 9' ran\$i; done"
    run -t 60 bash -c '{ until [[ -e ran1 ]]; do sleep 0.05; done; printf "\003"; } |
        SHELL=bash script -qefc "$0" /dev/null' "$command"
    expect_status 130
    [[ ! -e ran2 ]] || fail "the loop went on"
}

check_in_shell() {
    check "$1: a pipe into head" "$2" closed_pipe_ends_job_quietly
    check "$1: unread input is left" "$2" unread_input_is_left
    check "$1: Ctrl-Z, bg and fg" "$2" job_control_works
    full || [[ ${3-} == thoroughly ]] || return 0
    check "$1: a full disk" "$2" failed_output_fails_job
    check "$1: other lost output" "$2" any_lost_output_counts
    check "$1: --timeout with blocked output" "$2" timeout_ends_blocked_job
    check "$1: a terminal only from the user" "$2" pes_get_terminal_only_from_user
    check "$1: Ctrl-C ends a shell loop" "$2" control_c_ends_loop
    check "$1: megabytes of input" "$2" much_input_arrives
    full || return 0
    check "$1: --timeout with only output left" "$2" timeout_ends_wait_for_reader
    check "$1: SIGTERM with blocked output" "$2" signal_ends_blocked_job
    check "$1: a slow reader" "$2" slow_reader_gets_everything
}
