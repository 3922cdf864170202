# shellcheck shell=bash disable=SC2016 # the PEs' shells expand the variables
# Flags from job scripts for Open MPI and Hydra. STARTER is an oshrun that starts three PEs.

SAY_RANK='echo "out $OMPI_COMM_WORLD_RANK"; echo "err $OMPI_COMM_WORLD_RANK" >&2'
SAY_CPUS='echo "$OMPI_COMM_WORLD_RANK $(hostname) $(sed -n "s/^Cpus_allowed_list:\s*//p" /proc/$$/status)"'

# expect_lines 'LINE|LINE...': all of the output, sorted.
expect_lines() {
    expect_status 0
    [[ $(sort "$STDOUT" | paste -sd '|') == "$1" ]] || fail "the output is not: $1"
}

# Sets CORE_0 and CORE_1 to the CPUs of the first two cores.
find_two_cores() {
    run "$OSHRUN" --launcher local -n 2 --bind-to core sh -c "$SAY_CPUS"
    CORE_0=$(awk '$1 == 0 { print $3 }' "$STDOUT") CORE_1=$(awk '$1 == 1 { print $3 }' "$STDOUT")
    [[ $CORE_0 != "$CORE_1" ]] || skip "there is only one core"
}

rank_variables_are_set() {
    local show='echo $OMPI_COMM_WORLD_RANK/$OMPI_COMM_WORLD_SIZE $OMPI_COMM_WORLD_LOCAL_RANK/$OMPI_COMM_WORLD_LOCAL_SIZE'
    start sh -c "$show"
    if [[ $LAST_HOST == h2 ]]; then
        expect_lines '0/3 0/2|1/3 1/2|2/3 0/1'
        start --map-by node sh -c "$show"
        expect_lines '0/3 0/2|1/3 0/1|2/3 1/2'
    else
        expect_lines '0/3 0/3|1/3 1/3|2/3 2/3'
    fi
}

input_reaches_chosen_pes() {
    local count='echo "$OMPI_COMM_WORLD_RANK $(wc -l)"'
    seq 20000 >numbers
    start --stdin none sh -c "$count" <numbers
    expect_lines '0 0|1 0|2 0'
    start --stdin 2 sh -c "$count" <numbers
    if [[ ${STARTER[*]} == *hydra* ]]; then
        expect_status 2
        expect_stderr 'Hydra carries input only to PE 0'
        return
    fi
    expect_lines '0 0|1 0|2 20000'
    start --stdin 1 sh -c "$count" <numbers
    expect_lines '0 0|1 20000|2 0'
    start --stdin all sh -c "$count" < <(cat numbers)
    if [[ ${STARTER[*]} =~ mpirun|prterun ]]; then
        expect_status 2
        expect_stderr 'stdin all: .*mpirun'
        return
    fi
    expect_lines '0 20000|1 20000|2 20000'
}

output_is_redirected() {
    start --output-filename '100% logs' --wdir / sh -c "$SAY_RANK"
    expect_lines 'out 0|out 1|out 2'
    expect_count 1 '^out 2$' '100% logs/1/rank.2/stdout'
    expect_count 1 '^err 2$' '100% logs/1/rank.2/stderr'
    echo stale >all
    start -outfile-pattern all --merge-stderr-to-stdout -prepend-pattern '%r@%h ' --timestamp-output \
        sh -c "$SAY_RANK"
    expect_lines ''
    expect_count 6 . all
    expect_count 2 "^[0-9-]+T[0-9:]+ 2@$LAST_HOST (out|err) 2$" all
}

lost_output_file_fails_job() {
    start -outfile-pattern /dev/full echo lost
    expect_status 1
    expect_stderr 'output was lost: No space'
}

rank_file_places_and_binds() {
    local here=${LAST_HOST/#h2/h1} launcher=()
    find_two_cores
    [[ ${STARTER[1]} != --launcher ]] || launcher=("${STARTER[@]:1:2}")
    printf '\xef\xbb\xbf# cores\r\nrank 2=%s slot=0\r\n\r\nrank 0 = %s\tslot=1 # last\r\nrank 1=%s slot=0:0' \
        "$LAST_HOST" "$LAST_HOST" "$here" >ranks
    run "$OSHRUN" "${launcher[@]}" --rankfile ranks sh -c "$SAY_CPUS"
    expect_lines "0 $LAST_HOST $CORE_1|1 $here $CORE_0|2 $LAST_HOST $CORE_0"
    start --cpu-set 1 sh -c "$SAY_CPUS"
    expect_count 3 " $CORE_1$" "$STDOUT"
}

app_file_runs_programs() {
    printf '%s\r\n' '# two programs' "-np 1 -x WHO='the first' printenv WHO # one" '' "-n 2 \\" \
        ' -x WHO=b sh -c "echo $WHO \"#\" $OMPI_COMM_WORLD_RANK"' | iconv -t UTF-16 >apps
    run "$OSHRUN" --app apps
    expect_lines 'b # 1|b # 2|the first'
}

# Two sockets of four cores each; hwloc binds nothing on such a made-up host.
bound_as() {
    HWLOC_SYNTHETIC='pack:2 core:4 pu:1' run "$OSHRUN" --report-bindings "${@:2}" true
    expect_status 0
    [[ $(sed -n 's/.*bound to CPUs //p' "$STDERR" | xargs) == "$1" ]] || fail "the CPUs are not: $1"
}

sockets_are_honoured() {
    bound_as '0-3 0-3 4-7 4-7' --npersocket 2
    bound_as '0 1 4 5' --map-by ppr:2:socket --bind-to core
    bound_as '0 4 1 5' --map-by ppr:2:socket --rank-by socket --bind-to-core
    bound_as '0-1 4-5 2-3 6-7' -n 4 --map-by socket
    bound_as '0 1 4 5' -n 4 --map-by socket --rank-by core --bind-to core
    bound_as '0-1 4-7 2-3' -n 3 --mca rmaps_base_mapping_policy socket
    bound_as '2 3 5' --cpu-set 2-3,5
    bound_as '1,6 1,6' -n 2 --map-by slot:PE-LIST=1,6 --bind-to none
    bound_as '0,7 2 0,7' -n 3 -bind-to user:0+7,2
    printf 'rank %s\n' '0=localhost slot=1:0-2' '1=localhost slot=0:*;1:3' >ranks
    bound_as '4-6 0-3,7' --map-by rankfile:file=ranks
    run "$OSHRUN" -n 1 --cpu-set 60000 true
    expect_status 2
    expect_stderr 'there is no core 60000'
}

pe_may_run_other_launchers() {
    need mpirun.openmpi mpiexec.hydra
    run "$OSHRUN" -n 1 mpirun.openmpi --allow-run-as-root --oversubscribe -n 2 "$(compile job.c)"
    expect_count 2 '^PE . of 2 ' "$STDOUT"
    run "$OSHRUN" -n 1 mpiexec.hydra -n 2 "$(compile job.c)"
    expect_count 2 '^PE . of 2 ' "$STDOUT"
}

start_with_mpich() {
    pkg-config --exists mpich || skip "MPICH's development files are not installed"
    export ASAN_OPTIONS=detect_leaks=0 UCX_TLS=self,sm,tcp
    start "$(compile with_mpi.c --mpi=mpich)" "$@"
}

mpich_shares_the_job() {
    start_with_mpich "$@"
    expect_status 0
    expect_count 3 '^rank . of 3 agrees$' "$STDOUT"
}

mpich_abort_ends_job() {
    start_with_mpich mpi abort
    expect_status 5
}

pmi1_is_served() {
    cat >client <<'END'
ask() { echo "$1" >&"$PMI_FD" && read -r line <&"$PMI_FD" && echo "$line"; }
ask 'cmd=init pmi_version=1 pmi_subversion=1'
ask cmd=get_appnum
ask "cmd=put kvsname=x key=k$PMI_RANK value=v=$PMI_RANK"
ask cmd=barrier_in
ask "cmd=get kvsname=x key=k$((1 - PMI_RANK))"
ask 'cmd=get kvsname=x key=absent'
ask $'mcmd=spawn\nnprocs=1\ntotspawns=1\nspawnssofar=1\nendcmd'
ask cmd=finalize
END
    run -t 20 "$OSHRUN" -n 1 bash client : -n 1 bash client
    expect_status 0
    expect_count 2 'appnum=[01]$' "$STDOUT"
    expect_count 2 'rc=0 .*value=v=[01]$' "$STDOUT"
    expect_count 4 '^cmd=(get|spawn)_result rc=-1' "$STDOUT"
    run -t 20 "$OSHRUN" -n 1 bash client : -n 1 true
    expect_status 1
    expect_stderr 'PE 1 .* exited with status 0 before'
}

check_flags() {
    check "$1: flags: Open MPI's rank variables" "$2" rank_variables_are_set
    check "$1: flags: a rank file and --cpu-set" "$2" rank_file_places_and_binds
    full || [[ ${3-} == thoroughly ]] || return 0
    check "$1: flags: --stdin" "$2" input_reaches_chosen_pes
    check "$1: flags: output to files" "$2" output_is_redirected
    check "$1: flags: a full disk" "$2" lost_output_file_fails_job
}
