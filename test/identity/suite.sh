#!/bin/bash
# Who is in a job: children of PEs, launchers inside launchers, and those that offer no PMI.
# shellcheck source=test/harness.sh
. "$(dirname "$0")/../harness.sh"
use_hosts 2
# shellcheck source=test/launchers/slurm.sh
. "$TOP/test/launchers/slurm.sh"

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# add LAUNCHER PES: appends its words to $command.
add() {
    case $1 in
    oshrun) command+=("$OSHRUN" --launcher local -n "$2") ;;
    hosts) need_hosts && command+=("$OSHRUN" --host "h1:1,h2:$(($2 - 1))") ;;
    mpirun) need mpirun.openmpi && command+=(mpirun.openmpi --oversubscribe --host localhost -n "$2") ;;
    hydra) need mpiexec.hydra && command+=(mpiexec.hydra -launcher fork -hosts localhost -n "$2") ;;
    srun-*)
        have_slurm || skip "Slurm and munge are not installed, or there are no test hosts"
        [[ -n $allocation ]] || fail "Slurm did not start"
        command+=(srun --jobid="$allocation" --overlap --mpi="${1#srun-}" -N 1 -n "$2")
        ;;
    esac
}

# expect_job NAME PES
expect_job() {
    local pe
    expect_status 0
    expect_count "$2" "^$1 " "$STDOUT"
    for ((pe = 0; pe < $2; pe++)); do
        expect_stdout "^$1 $pe of $2\$"
    done
}

child_is_alone() {
    local command=()
    add "$1" 2
    run -t 60 "${command[@]}" "$(compile family.c)" "$2" "$3"
    expect_job PE 2
    expect_job child 1
}

wrappers_pass_the_place_on() {
    local program
    program=$(compile family.c)
    # shellcheck disable=SC2016 # for the inner shell
    passes -n "$1" sh -c '"$0" first && "$0" watched && "$0" last' "$program"
    expect_job first 2
    expect_job watched 2
    expect_job last 2
}

# nested OUTER INNER PES
nested() {
    local command=()
    add "$1" 1
    add "$2" "$3"
    run -t 60 "${command[@]}" "$(compile family.c)"
}

inner_wins() {
    nested "$@"
    expect_job PE "$3"
}

inner_srun_is_refused() {
    nested "$1" srun-none 2
    expect_failure
    expect_count 2 'error: srun .*--mpi=pmix' "$STDERR"
    reject_stdout .
}

# is_refused REMEDY VAR=VALUE...
is_refused() {
    run env "${@:2}" "$(compile family.c)"
    expect_status 1
    expect_stderr "error: .*$1"
    reject_stdout .
}

runs_alone() {
    run env "$@" "$(compile family.c)"
    expect_job PE 1
}

runs_within() {
    run env "$@" "$OSHRUN" -n 2 "$(compile family.c)"
    expect_job PE 2
}

allocation=
if have_slurm && start_slurm; then
    allocation=$(salloc --no-shell -N 1 -n 4 2>&1 | sed -n 's/.*Granted job allocation //p')
fi

children=({oshrun,hydra}\ {"before system","during "{popen,execve,orphan},"after system"}
    {hosts,srun-pmi2,srun-pmix}" during system")
if full; then
    children=({oshrun,hosts,mpirun,hydra,srun-pmi2,srun-pmix}\ {before,during,after}\ {system,popen,execve}
        {oshrun,hosts,mpirun,hydra}" during orphan")
fi
for words in "${children[@]}"; do
    # shellcheck disable=SC2086 # several words
    check "a child is no PE: $words" child_is_alone $words
done
check "wrappers pass their place on" wrappers_pass_the_place_on 2

for pair in {oshrun,mpirun,hydra,srun-pmix,srun-none}" hydra" {hydra,srun-pmi2,oshrun}" oshrun" \
    "hydra mpirun" {oshrun,srun-pmix}" srun-pmi2" {hydra,srun-pmi2}" srun-pmix"; do
    # shellcheck disable=SC2086 # several words
    check "${pair#* } within ${pair% *}" inner_wins $pair 2
done
for outer in oshrun mpirun hydra srun-pmix; do
    check "plain srun within $outer" inner_srun_is_refused $outer
done
check "one task of plain srun within hydra" inner_wins hydra srun-none 1

check "PALS is refused" is_refused PALS_PMI=pmix PALS_RANKID=0 PALS_LOCAL_SIZE=2
check "PALS is refused on its second host" is_refused PALS_PMI=pmix PALS_RANKID=1 PALS_LOCAL_SIZE=1
check "ALPS is refused" is_refused 'ALPS.*oshrun' ALPS_APP_PE=0
check "Flux without PMI is refused" is_refused pmi=simple FLUX_TASK_RANK=0 FLUX_JOB_SIZE=2
check "jsrun without PMIx is refused" is_refused jsrun JSM_NAMESPACE_RANK=0 JSM_NAMESPACE_SIZE=2
check "mpirun_rsh is refused" is_refused oshrun MV2_COMM_WORLD_SIZE=2
check "one task of Flux runs alone" runs_alone FLUX_TASK_RANK=0 FLUX_JOB_SIZE=1
check "oshrun runs within PALS" runs_within PALS_RANKID=1 PALS_LOCAL_SIZE=2

if have_slurm; then
    [[ -z $allocation ]] || scancel "$allocation"
    stop_slurm
fi
