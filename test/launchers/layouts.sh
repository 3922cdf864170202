# shellcheck shell=bash
# The layout is the same under every launcher. The first LAUNCHER_WORDS of STARTER choose one.

# laid_out 'HOST OF PE 0, OF PE 1 ...' FLAGS...: the PEs are there, and join up.
laid_out() {
    local hosts rank
    read -ra hosts <<<"$1"
    run -t 60 "${STARTER[@]:0:LAUNCHER_WORDS}" "${@:2}" "$(compile job.c)"
    expect_status 0
    for rank in "${!hosts[@]}"; do
        expect_stdout "^PE $rank of ${#hosts[@]} on ${hosts[rank]} "
    done
}

layouts_hold() {
    local job
    job=$(compile job.c)
    LAUNCHER_WORDS=$1
    printf '\xef\xbb\xbf# nodes\r\nh2\tslots=2\r\n\r\nh1:1\r\nh2' >hosts
    laid_out 'h2 h2 h2 h1' --hostfile hosts
    laid_out 'h1 h2 h1 h1' -H h1:3,h2:1 --map-by node
    laid_out 'h2 h1 h1 h2' -H h2,10.77.0.1 "$job" : -H h1,10.77.0.2
    full || return 0
    laid_out 'h1 h2 h1 h2 h1' -n 5 -H h1,h2 --map-by node
    expect_count 5 'h1 with 3|h2 with 2' "$STDOUT"
    laid_out 'h2 h1 h2 h2' -H h2:3,h1:1 --map-by node
    laid_out 'h1 h1 h1 h1 h2 h2 h2 h2' -n 8 --host h1:4,h2:4 --oversubscribe
    laid_out 'h1 h1 h2 h2' -n 4 -hosts localhost,h2
    laid_out 'h1 h1 h1 h2' -n 4 -N 3 -H h1,h2
    laid_out 'h2 h2' -H h2,10.77.0.2
    laid_out 'h2 h1 h1' -n 1 -H h2 "$job" : -n 2 -H h1
    laid_out 'h1 h2 h2 h1 h2' -n 2 -H h1,h2 "$job" : -n 1 -H h2 "$job" : -H h1,h2
    laid_out 'h1 h2 h1 h2' -n 1 -H h1:2,h2:2 --map-by node "$job" : -n 3
}

allocation_is_filled_in_order() {
    LAUNCHER_WORDS=1
    laid_out 'h1 h1 h1 h2' -n 4 -N 3
    full || return 0
    laid_out 'h1 h2' -n 2 -N 2 --map-by node
    laid_out 'h1 h2 h1' -n 3 --map-by node
    laid_out 'h1 h1 h1 h2 h2' -n 5 -N 1
    SLURM_DISTRIBUTION=cyclic laid_out 'h1 h1 h2 h2' -n 4 -N 2
    SLURM_NTASKS=8 SLURM_NTASKS_PER_NODE=4 SLURM_NNODES=2 laid_out 'h2 h1 h2' -H h2:2,h1 -rr
    laid_out 'h2 h1' -H "$(id -un)@10.77.0.2,h1"
}

users_and_aliases_work() {
    # An ssh that admits only one user, and knows a name that the resolver does not.
    cat >ssh <<END
#!/bin/bash
while [[ \$1 == -* ]]; do shift; done
[[ \$1 =~ ^a.guest@(h2|second|10.77.0.2)$ ]] && exec $HOSTS_RSH h2 "\${@:2}"
echo "ssh: \$1: Permission denied" >&2
exit 255
END
    chmod +x ssh
    export {OMPI_MCA_plm_rsh_agent,PRTE_MCA_plm_ssh_agent,HYDRA_LAUNCHER_EXEC}="$PWD/ssh"
    LAUNCHER_WORDS=3
    laid_out 'h1 h2 h2 h1' -H "$(id -un)@h1,h2,a.guest@10.77.0.2,localhost"
    full || return 0
    laid_out 'h2 h2' -H a.guest@h2:2
    expect_count 2 'with 2$' "$STDOUT"
    laid_out 'h1 h2' -H h1,a.guest@10.77.0.2
    laid_out 'h2 h1' -H a.guest@second,h1
}

hosts_are_known_before_launch() {
    need mpirun.openmpi
    run "$OSHRUN" --dry-run -H "h1,10.77.0.1,127.0.1.1,$(id -un)@localhost" true
    expect_stdout '^oshrun --launcher local -n 4 '
    run "$OSHRUN" -H one@h2,other@10.77.0.2 true
    expect_status 2
    expect_stderr 'one host with two users; keep one'
    run "$OSHRUN" --launcher mpirun -H other@h1,h2 true
    expect_status 2
    expect_stderr 'other@h1 is this host, .*drop the user'
}

wrong_layout_ends_job() {
    HYDRA_LAUNCHER=fork start "$(compile job.c)" hang
    expect_status 1
    expect_stderr 'error: hydra started PE 2 on h1, not on h2; '
    expect_clean
}

enclosing_job_is_ignored() {
    local inner=("${STARTER[@]}")
    need mpirun.openmpi mpiexec.hydra
    STARTER=(mpirun.openmpi -n 1 "${inner[@]}")
    runs_checked_job
    full || return 0
    STARTER=(mpiexec.hydra -n 1 "${inner[@]}")
    runs_checked_job
    STARTER=("$OSHRUN" -n 1 "${inner[@]}")
    runs_checked_job
    STARTER=(mpirun.openmpi -n 1 "$OSHRUN" -n 3)
    LAST_HOST=h1 runs_checked_job
}
