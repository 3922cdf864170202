# shellcheck shell=sh disable=SC2034,SC2154 # wrapper.sh.in has the other variables
# Programs written for another header than ours. What they need would break others, so they get it
# only once they have failed to compile without it.

# An object keeps no sign of its header but in debugging information: here, Open MPI's enum.
refuse_foreign_objects() {
    for file; do
        shift
        case $file in -*) ;; *.o | *.a) [ -f "$file" ] && set -- "$@" "$file" ;; esac
    done
    [ $# -gt 0 ] || return 0
    file=$(LC_ALL=C grep -lsaP '\x00shmem_wait_ops\x00' -- "$@") || return 0
    fail "compiled with Open MPI's shmem.h, whose constants differ from Pashmina's; recompile with $name: $file"
}

# shellcheck disable=SC2086 # the compiler and the flags may be several words
compiles() { $compiler -fsyntax-only $language_flags "$@" >/dev/null 2>&1 </dev/null; }

# Sets first_include. Other libraries' shmem.fh declare some functions, the standard's none, and
# Fortran forbids declaring one twice.
choose_fortran_include() {
    for word; do
        case $word in *.[fF] | *.[fF][0-9][0-9] | *.for | *.FOR | *.ftn | *.fpp) ;; *) continue ;; esac
        grep -Eiqs 'shmem_(pe_accessible|addr_accessible|ptr|my_pe|n_pes)' -- "$word" || continue
        compiles "-I$includedir" "$@" && return
        for dir in "$includedir/pashmina/declaring" "$includedir/pashmina/declaring/ranks"; do
            compiles "-I$dir" "-I$includedir" "$@" && first_include=-I$dir && return
        done
        return
    done
}

# Runs the compiler, and keeps its status and messages.
attempt() {
    { messages=$("$@" 2>&1 >&9 9>&-); } 9>&1 # make's job server has 3 and 4
    status=$?
}

says() { printf '%s\n' "$messages" | grep -Eq -- "$1"; }

# Sets remedy to the flags that answer the last attempt's messages.
find_remedy() {
    remedy=
    missing='undeclared|not (been )?declared|implicit declaration|no arguments to|no member named'
    short='[^_](my_pe|num_pes|globalexit|SHMEM_HEAP_SIZE)'
    says "($missing).*$short|$short.*($missing)" && remedy=-DSHMEMX_SHORT_NAMES
    for word in my_pe num_pes globalexit; do
        says "undefined (reference to|symbol:) .$word\\b" && remedy="$remedy -Wl,--wrap=$word"
    done
    [ "$status" != 0 ] && says volatile && says 'shmem_\w*(wait|test|lock)' &&
        remedy="$remedy -DSHMEMX_VOLATILE_PROTOTYPES"
    [ -n "$remedy" ]
}

compile() {
    if [ "$language" = Fortran ] || [ -z "$has_input" ] || [ -n "$one_pass" ] || [ "$output" = - ]; then
        "$@"
        return
    fi
    # The compiler no longer sees the terminal.
    case $compiler:$* in
    *:*-color*) ;;
    cc:* | c++:* | *gcc*:* | *g++*:* | *clang*:*) [ ! -t 2 ] || [ "${TERM:-dumb}" = dumb ] || set -- "$@" -fdiagnostics-color ;;
    esac
    attempt "$@"
    if [ -n "$messages" ] && find_remedy; then
        first_status=$status
        # shellcheck disable=SC2086
        attempt "$@" $remedy
        [ "$status" = 0 ] || [ "$first_status" != 0 ] || attempt "$@"
    fi
    [ -z "$messages" ] || printf '%s\n' "$messages" >&2
    return "$status"
}
