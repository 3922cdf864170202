#!/bin/bash
# C++, Fortran, OpenMP, and loading the library with dlopen.
# shellcheck source=test/harness.sh
. "$(dirname "$0")/../harness.sh"
use_hosts 2

read -ra test_cflags <<<"$TEST_CFLAGS"
layouts=(1 3 2+1)
full && layouts=(1 2 3 5 1+1 2+1 2+3)
library=$PREFIX/lib/libpashmina.so
built=$(mktemp -d "$PASHMINA_TEST_SCRATCH/languages.XXXXXX")
trap 'rm -rf "$built"' EXIT

# everywhere NAME FUNCTION ARG...: one test for each layout, which is FUNCTION's first argument.
everywhere() {
    local layout
    for layout in "${layouts[@]}"; do
        check "$1, $layout PEs" "$2" "$layout" "${@:3}"
    done
}

cxx_passes() {
    need c++
    program=$(COMPILER=oshc++ compile "$2" -std=c++11 -O0 -Werror)
    passes -n "$1" "$program"
}

# A C++ program may wrap the include in extern "C", and may be built to any standard.
cxx_headers_are_clean() {
    local standard
    need "$1"
    printf '#include <%s>\n' shmem.h shmemx.h pshmem.h >plain.cpp
    printf 'extern "C" {\n#include <mpp/shmem.h>\n#include <mpp/shmemx.h>\n}\n' >wrapped.cpp
    for standard in "c++98 -Wno-long-long" c++11 c++20; do
        # shellcheck disable=SC2086
        OSHCXX_CXX=$1 "$PREFIX/bin/oshc++" -std=$standard -pedantic -Wall -Wextra -Werror \
            -fsyntax-only plain.cpp wrapped.cpp
    done
    OSHCXX_CXX=$1 "$PREFIX/bin/oshc++" -fsyntax-only -I"$TOP/test" -I"$TOP/src" \
        "$SUITE/overloads.cpp" "$SUITE/complex.cpp"
}

cxx_rejects_mixed_types() {
    need c++
    printf '#include <shmem.h>\nvoid f(int *a, long *b) { shmem_put(a, b, 1, 0); }\n' >mixed.cpp
    run "$PREFIX/bin/oshc++" -fsyntax-only mixed.cpp
    expect_failure
    expect_stderr 'no matching function'
}

everywhere "C++ overloads" cxx_passes overloads.cpp
everywhere "C++ complex reductions" cxx_passes complex.cpp
check "the headers suit g++" cxx_headers_are_clean g++
check "the headers suit clang++" cxx_headers_are_clean clang++
check "C++ overloads reject mixed types" cxx_rejects_mixed_types

need_fortran() {
    [[ -x $PREFIX/bin/oshfort ]] || skip "the install has no Fortran binding"
    need gfortran
}

# Builds fortran/SOURCE, once, as $program.
fortran() {
    need_fortran
    program=$built/${1%.*}
    [[ -x $program ]] || "$PREFIX/bin/oshfort" "${test_cflags[@]}" -g -O1 -w \
        -ffree-line-length-none "$SUITE/fortran/checks.f90" "$SUITE/fortran/$1" -o "$program"
}

fortran_passes() {
    fortran "$2"
    passes -n "$1" "${@:3}" "$program"
}

fortran_misuse_is_reported() {
    fortran misuse.f90
    launch -n 2 "$program" "$1"
    expect_failure
    expect_stderr "$2"
    expect_clean
}

fortran_global_exit_flushes() {
    fortran misuse.f90
    launch -n 2 "$program" global-exit
    expect_status 7
    expect_stdout '^leaving$'
    expect_count 1 '^kept$' unflushed
}

fortran_programs=(setup.f90 fixed_form.f rma.F90 atomics.F90 locks.f90 heap.f90 collectives.f90
    reductions.F90)

every_fortran_routine_is_tested() {
    local source
    for source in "${fortran_programs[@]}"; do
        fortran "$source"
        nm -u "$program"
    done | grep -Eo '\w+_\b' | sort -u >called
    nm -D --defined-only "$library" | grep -Eo '\w+_\b' | sort -u >exported
    [[ -z $(comm -13 called exported | tee /dev/stderr) ]] || fail "no test calls these"
    # Those of OpenSHMEM 1.4, with SHMEM_PUT, MY_PE and NUM_PES.
    expect_count 172 . exported
}

fortran_constants_match_c() {
    local name value
    need_fortran
    {
        echo '#include <shmem.h>'
        sed -En 's/^ +PARAMETER \((.*) = ([0-9]+)\)$/\1 \2/p' "$PREFIX/include/shmem.fh" |
            while read -r name value; do
                case $name in
                *SYNC_SIZE) echo "_Static_assert(($value - 1) * 4 >= $name * sizeof(long), \"$name\");" ;;
                *) echo "_Static_assert($value == $name, \"$name\");" ;;
                esac
            done
    } >constants.c
    expect_count 18 _Static_assert constants.c
    "$OSHCC" -fsyntax-only constants.c
    printf "      IMPLICIT NONE\n      INCLUDE 'shmem.fh'\n      END\n" | tee strict.f >strict.f90
    "$PREFIX/bin/oshfort" -std=f95 -pedantic -Wall -Werror -fsyntax-only strict.f
    "$PREFIX/bin/oshfort" -std=f2018 -pedantic -Wall -Werror -fsyntax-only strict.f90
}

for source in "${fortran_programs[@]}"; do
    settings=()
    [[ $source == heap.f90 ]] && settings=(SHMEM_SYMMETRIC_SIZE=16m)
    everywhere "Fortran ${source%.*}" fortran_passes "$source" "${settings[@]}"
done
check "Fortran for Open MPI, with functions undeclared" fortran_passes 2 undeclared.f90
check "Fortran with its ranks undeclared" fortran_passes 2 undeclared_ranks.f90
check "every Fortran routine is tested" every_fortran_routine_is_tested
check "Fortran constants match C's" fortran_constants_match_c
check "Fortran global exit flushes its units" fortran_global_exit_flushes
while read -r what message; do
    check "Fortran misuse: $what" fortran_misuse_is_reported "$what" "$message"
done <<'END'
before-init shmem_integer_put: error.*shmem_init
bad-pe PE 1 .*shmem_integer_put: error.* 2
not-symmetric PE 1 .*shmem_real_get: error.*not symmetric
negative-count PE 1 .*shmem_put4: error.*nelems.* -3
bad-atomic PE 1 .*shmem_int4_add: error.*not symmetric
bad-comparison PE 1 .*shmem_int4_wait_until: error.* 99
bad-set PE 1 .*shmem_int4_sum_to_all: error.* 3
free-lock PE 1 .*shmem_clear_lock: error.*not hold
private-lock PE 1 .*shmem_set_lock: error.*not symmetric
abort-length PE 1 .*shpalloc: error.*length.* -2
abort-address PE 1 .*shpdeallc: error.*0x
END

openmp_passes() {
    sanitized thread && skip "libgomp is opaque to ThreadSanitizer"
    program=$(compile openmp.c -fopenmp)
    passes -n "$1" OMP_WAIT_POLICY=passive "$program" "${@:2}"
}

binding_leaves_cores_to_openmp() {
    (($(nproc) > 1)) || skip "there is only one processor"
    openmp_passes 1
    reject_stdout 'may use 1 processors'
}

everywhere "OpenMP threads" openmp_passes
check "OpenMP threads made before shmem_init" openmp_passes 2 early
check "binding leaves cores to OpenMP" binding_leaves_cores_to_openmp

late_load_passes() {
    local compiler
    read -ra compiler < <("$OSHCC" --showme:command)
    [[ -x $built/late_load ]] || "${compiler[@]}" "${test_cflags[@]}" -O1 -Wall -Wextra -pthread \
        -I"$PREFIX/include" "$SUITE/late_load.c" -o "$built/late_load" -ldl
    passes -n "$1" "$built/late_load" "$library"
}

python_passes() {
    need python3
    sanitized && skip "Python cannot load a sanitized library"
    passes -n "$1" "$(python3 -c 'import sys; print(sys.executable)')" "$SUITE/ring.py" "$library"
}

everywhere "dlopen beside running threads" late_load_passes
everywhere "Python's ctypes" python_passes
