# shellcheck shell=bash
# What a suite, test/AREA/suite.sh, is written with. Run suites with test/run. An example:
#
#     #!/bin/bash
#     # shellcheck source=test/harness.sh
#     . "$(dirname "$0")/../harness.sh"
#     use_hosts 2
#
#     bad_pe_is_reported() {
#         launch -n 2 SHMEM_CHECK=1 misuse.c bad-pe
#         expect_failure
#         expect_stderr 'PE 1 .*shmem_long_p: error'
#         expect_clean
#     }
#     check "ring on one host" passes -n 3 ring.c
#     check "ring across hosts" passes -n 2+1 SHMEM_DELAY=7 ring.c 100
#     check "a bad PE is reported" bad_pe_is_reported
#
# In a suite:
#   use_hosts N            First thing: restart the suite on h1 of N test hosts (see test/hosts),
#                          made once for all its tests. They have no outside network. Where they
#                          cannot be made, the suite goes on, and tests that need them are skipped.
#   check NAME COMMAND...  One test. COMMAND runs in a subshell with "set -e", in an empty directory
#                          $WORK, and passes if it ends with 0. Its output is shown if it fails.
#   full                   True under test/run --full. Write "if full": a suite must end with 0.
#   sanitized [KIND]       True if the install was built with a sanitizer (address or thread).
#
# In a test:
#   compile SOURCE [ARG...]  Build with oshcc and print the program's path. SOURCE is relative to
#                          the suite; ARGs are more flags or absolute paths. test/ and src/ are on
#                          the include path ("check.h"). Cached by content. COMPILER=oshc++ picks
#                          another wrapper.
#   launch [-n PES] [-t SECONDS] [VAR=VALUE...] [--oshrun-flag...] PROGRAM [ARG...]
#                          Run a job under oshrun. PES is 3 for one host, or 2+1 for two PEs on h1
#                          and one on h2 (default 2). A PROGRAM that ends in .c is compiled first.
#   run [-t SECONDS] COMMAND...  Run anything else in the same way.
#                          Both leave $STATUS and the files $STDOUT and $STDERR, and fail the test
#                          only on a timeout (default 120 s) or a sanitizer's report.
#   passes LAUNCH-ARGS...  launch, expect_status 0 and expect_clean.
#   expect_status N        expect_failure (any status but 0)
#   expect_stdout REGEX    expect_stderr REGEX       Some line matches (grep -E).
#   reject_stdout REGEX    reject_stderr REGEX       No line matches.
#   expect_count N REGEX FILE                        Exactly N lines match.
#   expect_clean           The last command left no process and no temporary file.
#   at SOURCE MARK         Print the pattern "at SOURCE:LINE" for the line with /* at: MARK */.
#   fail MESSAGE           skip REASON
#   need PROGRAM...        need_hosts     need_ompi5      Skip unless these are there.
#
# Variables: $PREFIX (the install), $OSHCC, $OSHRUN, $OSHINFO, $TOP (the sources), $SUITE (the
# suite's directory), $CACHE (kept between runs), $OMPI5 (conda-forge's Open MPI 5, prterun and
# libfabric 2), $TEST_CFLAGS (what a program needs to link with a sanitized install).
set -u

PREFIX=${PASHMINA_TEST_PREFIX:?run this suite with test/run}
CACHE=$PASHMINA_TEST_CACHE
OMPI5=$PASHMINA_TEST_OMPI5
SUITE=$(cd "$(dirname "$0")" && pwd)
TOP=$(cd "$SUITE/../.." && pwd)
OSHCC=$PREFIX/bin/oshcc
OSHRUN=$PREFIX/bin/oshrun
OSHINFO=$PREFIX/bin/oshinfo
TEST_CFLAGS=${PASHMINA_TEST_CFLAGS-}
export PREFIX CACHE OMPI5 SUITE TOP OSHCC OSHRUN OSHINFO TEST_CFLAGS

harness_area=${SUITE##*/}
harness_skipped=77

full() { [[ -n ${PASHMINA_TEST_FULL-} ]]; }
# shellcheck disable=SC2120 # the suites pass KIND
sanitized() { [[ $TEST_CFLAGS == *-fsanitize=${1-}* ]]; }

use_hosts() {
    if [[ -z ${HOSTS_LIST-} && -n ${PASHMINA_TEST_NAMESPACES-} ]]; then
        exec "$TOP/test/hosts" "$1" bash "$SUITE/suite.sh"
    fi
}

fail() {
    echo "failed: $*" >&2
    exit 1
}

skip() {
    echo "$*" >"$harness_dir/skip-reason"
    exit $harness_skipped
}

need() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

need_hosts() { [[ -n ${HOSTS_LIST-} ]] || skip "test hosts cannot be made here"; }
need_ompi5() { [[ -x $OMPI5/bin/prterun ]] || skip "conda-forge's Open MPI 5 is not installed"; }

check() {
    local name="$harness_area: $1" began=${EPOCHREALTIME/[.,]/} status outcome report tenths
    shift
    [[ $name =~ ${PASHMINA_TEST_FILTER:-.} ]] || return 0
    harness_dir=$(mktemp -d "$PASHMINA_TEST_SCRATCH/$harness_area.XXXXXX")
    WORK=$harness_dir/work STDOUT=$harness_dir/stdout STDERR=$harness_dir/stderr
    mkdir "$WORK" "$harness_dir/tmp"
    chmod 755 "$harness_dir"
    chmod 1777 "$harness_dir/tmp"
    (
        set -eE
        shopt -s inherit_errexit
        trap 'echo "status $? from: $BASH_COMMAND" >&2' ERR
        cd "$WORK"
        "$@"
    ) >"$harness_dir/log" 2>&1 </dev/null
    status=$?
    tenths=$(((${EPOCHREALTIME/[.,]/} - began) / 100000))
    if ((status == 0)); then
        outcome=passed report="ok    $name ($((tenths / 10)).$((tenths % 10)) s)"
    elif ((status == harness_skipped)) && [[ -f $harness_dir/skip-reason ]]; then
        outcome=skipped report="skip  $name: $(<"$harness_dir/skip-reason")"
    else
        outcome=failed report="FAIL  $name"$'\n'$(harness_show_output)
    fi
    printf '%s\n' "$report"
    printf '%s\t%s\n' "$outcome" "$name" >>"$PASHMINA_TEST_RESULTS"
    rm -rf "$harness_dir"
}

harness_show_output() {
    local file
    for file in log stdout stderr; do
        [[ -s $harness_dir/$file ]] || continue
        awk -v name="$file" '
            NR <= 40 { print "      " name "| " $0 }
            NR > 40 { last[NR % 20] = $0 }
            END {
                if (NR > 60) print "      " name "| ..."
                for (i = (NR > 60 ? NR - 19 : 41); i <= NR; i++) print "      " name "| " last[i % 20]
            }' "$harness_dir/$file"
    done
}

compile() {
    local source=$1 compiler=$PREFIX/bin/${COMPILER:-oshcc} inputs argument key program flags
    shift
    [[ $source == /* ]] || source=$SUITE/$source
    read -ra flags <<<"-g -O1 -Wall -Wextra -pthread $TEST_CFLAGS"
    inputs=("$source" "${source%/*}"/*.h "$SUITE"/*.h "$TOP"/test/*.h "$TOP/src/api/type_tables.h"
        "$PREFIX"/include/*h "$compiler")
    for argument; do
        [[ -f $argument ]] && inputs+=("$argument" "${argument%/*}"/*.h)
        [[ $argument == *-static* || $argument == *-Bstatic* ]] && inputs+=("$PREFIX/lib/libpashmina.a")
    done
    key=$({
        echo "$compiler ${OSHCC_CC-} ${flags[*]} $*"
        cat "${inputs[@]}" 2>/dev/null || true
    } | sha1sum)
    program=${source##*/}
    program=$CACHE/${key:0:16}/${program%.*}
    if [[ ! -f $program ]]; then
        local draft=$program.$$.$RANDOM$RANDOM
        mkdir -p "${program%/*}"
        "$compiler" "${flags[@]}" -I"$TOP/test" -I"$TOP/src" "$source" "$@" \
            -o "$draft" >&2 || fail "$source does not compile"
        mv "$draft" "$program"
    fi
    echo "$program"
}

run() {
    local seconds=120
    if [[ $1 == -t ]]; then
        seconds=$2
        shift 2
    fi
    echo "+ $*"
    harness_processes_before=" $(echo /proc/[0-9]*) "
    harness_files_before=$(harness_temporary_files)
    local began=$SECONDS
    STATUS=0
    PASHMINA_TEST_JOB=$harness_dir TMPDIR=$harness_dir/tmp \
        timeout --kill-after=5 "$seconds" "$@" >"$STDOUT" 2>"$STDERR" || STATUS=$?
    if ((STATUS == 124 || STATUS == 137)) && ((SECONDS - began >= seconds)); then
        harness_end_strays
        fail "no end after $seconds s"
    fi
    if sanitized; then
        reject_stderr '(ERROR|WARNING): (Address|Leak|Thread)Sanitizer|: runtime error: '
    fi
}

launch() {
    local pes=2 seconds=120 settings=() flags=() words word count total=0 hosts=()
    read -ra words <<<"${PASHMINA_TEST_SETTINGS-}"
    for word in ASAN_OPTIONS UBSAN_OPTIONS LSAN_OPTIONS TSAN_OPTIONS; do
        [[ -z ${!word-} ]] || words+=("$word=${!word}")
    done
    while :; do
        case $1 in
        -n) pes=$2 && shift ;;
        -t) seconds=$2 && shift ;;
        --*) flags+=("$1") ;;
        [A-Z]*=*) words+=("$1") ;;
        *) break ;;
        esac
        shift
    done
    # The library's settings must travel by themselves; the rest is for the PEs alone.
    for word in "${words[@]}"; do
        case $word in
        SHMEM_* | SMA_*) settings+=("$word") ;;
        *) flags+=(-x "$word") ;;
        esac
    done
    for count in ${pes//+/ }; do
        total=$((total + count))
        hosts+=("h$((${#hosts[@]} + 1)):$count")
    done
    if [[ $pes == *+* ]]; then
        need_hosts
        flags+=(--host "$(IFS=, && echo "${hosts[*]}")")
    fi
    local program=$1
    shift
    if [[ $program == *.c ]]; then
        program=$(compile "$program") || exit
    fi
    run -t "$seconds" env "${settings[@]}" "$OSHRUN" -n $total "${flags[@]}" "$program" "$@"
}

passes() {
    launch "$@"
    expect_status 0
    expect_clean
}

expect_status() { ((STATUS == $1)) || fail "the status is $STATUS, not $1"; }
expect_failure() { ((STATUS != 0)) || fail "the status is 0"; }
expect_stdout() { grep -Eq -- "$1" "$STDOUT" || fail "stdout lacks /$1/"; }
expect_stderr() { grep -Eq -- "$1" "$STDERR" || fail "stderr lacks /$1/"; }
reject_stdout() { ! grep -Eq -- "$1" "$STDOUT" || fail "stdout has /$1/"; }
reject_stderr() { ! grep -Eq -- "$1" "$STDERR" || fail "stderr has /$1/"; }

at() {
    local line
    line=$(grep -n "/\* at: $2 \*/" "$SUITE/$1") || fail "$1 has no mark $2"
    echo "at ${1/./\\.}:${line%%:*}"
}

expect_count() {
    local found
    found=$(grep -Ec -- "$2" "$3") || true
    ((found == $1)) || fail "${3##*/} has $found lines with /$2/, not $1"
}

harness_temporary_files() {
    local places=("$harness_dir/tmp")
    # Only on a test host is /dev/shm ours alone.
    [[ -z ${HOSTS_LIST-} ]] || places+=(/dev/shm /run/hosts/h*/tmp)
    find "${places[@]}" -mindepth 1 2>/dev/null | sort
}

# Sets harness_strays to the live processes that the last command started. Test hosts have their
# own PID namespace, so there every new process counts; elsewhere they carry a mark.
harness_find_strays() {
    local process stat
    harness_strays=()
    for process in /proc/[0-9]*; do
        [[ $harness_processes_before != *" $process "* ]] || continue
        { read -r stat <"$process/stat"; } 2>/dev/null || continue
        [[ ${stat##*) } != Z* ]] || continue
        if [[ -n ${HOSTS_LIST-} ]] ||
            grep -sqzxF "PASHMINA_TEST_JOB=$harness_dir" "$process/environ"; then
            harness_strays+=("${process#/proc/}")
        fi
    done
}

harness_end_strays() {
    local pid
    harness_find_strays
    for pid in "${harness_strays[@]}"; do
        echo "left behind: $pid $(tr '\0' ' ' <"/proc/$pid/cmdline")" || true
        kill -KILL "$pid" || true
    done
}

expect_clean() {
    local try files
    # A launcher's daemons may outlive it by a moment.
    for ((try = 0; try < 200; try++)); do
        harness_find_strays
        ((${#harness_strays[@]} > 0)) || break
        sleep 0.05
    done
    if ((${#harness_strays[@]} > 0)); then
        harness_end_strays
        fail "processes were left behind"
    fi
    files=$(comm -13 <(echo "$harness_files_before") <(harness_temporary_files))
    [[ -z $files ]] || fail "files were left behind: $files"
}
