# shellcheck shell=bash
# A real Slurm on the test hosts h1 and h2. It lives in their private /run, and ends with them.

slurm_directory=/run/slurm-test

have_slurm() {
    local program
    for program in munged mungekey slurmctld slurmd srun salloc sbatch; do
        command -v $program >/dev/null || return 1
    done
    [[ -n ${HOSTS_LIST-} ]]
}

write_slurm_settings() {
    echo CgroupPlugin=cgroup/v1 >$slurm_directory/cgroup.conf
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=h1
SlurmUser=root
AuthInfo=socket=$slurm_directory/munge.socket
StateSaveLocation=$slurm_directory/state
SlurmdSpoolDir=$slurm_directory/%n/spool
TmpFS=$slurm_directory/%n
SlurmctldPidFile=$slurm_directory/slurmctld.pid
SlurmdPidFile=$slurm_directory/%n.pid
SlurmctldLogFile=$slurm_directory/slurmctld.log
SlurmdLogFile=$slurm_directory/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MailProg=/bin/true
ReturnToService=2
NodeName=h[1-2] CPUs=4
PartitionName=all Nodes=h[1-2] Default=YES OverSubscribe=FORCE:8
END
}

start_slurm() {
    local host try
    export SLURM_CONF=$slurm_directory/slurm.conf
    mkdir -p $slurm_directory/{state,h1/spool,h2/spool}
    write_slurm_settings
    mungekey --create --keyfile=$slurm_directory/munge.key &&
        munged --force --key-file=$slurm_directory/munge.key \
            --socket=$slurm_directory/munge.socket --pid-file=$slurm_directory/munged.pid \
            --log-file=$slurm_directory/munged.log --seed-file=$slurm_directory/munge.seed &&
        slurmctld || return 1
    for host in h1 h2; do
        "$HOSTS_RSH" $host env SLURM_CONF="$SLURM_CONF" slurmd || return 1
    done
    for ((try = 0; try < 600; try++)); do
        [[ $(sinfo --noheader --states=idle --responding --format=%D) == 2 ]] && return
        sleep 0.1
    done
    return 1
}

stop_slurm() {
    local file
    for file in "$slurm_directory"/*.pid; do
        [[ ! -s $file ]] || kill "$(<"$file")"
    done
}
