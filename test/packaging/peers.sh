# shellcheck shell=bash disable=SC2154 # suite.sh sets the variables
# Beside an MPI, and in place of other OpenSHMEM libraries.

hybrid=$SUITE/mpi/hybrid

# Sets $mpi_include to the directory of that MPI's mpi.h.
need_mpi() {
    need "mpicc.$1"
    mpi_include=$("mpicc.$1" -show | grep -o -- ' -I[^ ]*' | sed -n '1s/ -I//p')
    [[ -f $mpi_include/mpi.h ]] || skip "the headers of $1 are not installed"
}

need_peer_header() {
    need_mpi openmpi
    [[ -f $mpi_include/shmem.h ]] || skip "this Open MPI has no OpenSHMEM"
}

# An MPI in ./mpi, outside the loader's path, beside a SHMEM and a system header that must not be used.
make_mpi() {
    mkdir -p mpi/{bin,include,lib}
    printf '#define MPI_SUCCESS 0\nint MPI_Initialized(int *);\n' >mpi/include/mpi.h
    echo '#error the MPI hides this header' | tee mpi/include/{shmem.h,"$1"}
    echo 'not a library' >mpi/lib/liboshmem.so
    echo 'int MPI_Initialized(int *flag) { return *flag = 0; }' |
        cc -shared -fPIC -x c - -Wl,-soname,libmpimock.so -o mpi/lib/libmpimock.so
    printf '#!/bin/sh\necho cc -I%s/include -L%s/lib -Wl,-rpath -Wl,%s/lib -lmpimock\n' \
        "$WORK/mpi"{,,} >mpi/bin/mpicc
    chmod +x mpi/bin/mpicc
}

# calls_mpi MPI WRAPPER ARGUMENT...
calls_mpi() {
    need_mpi "$1"
    [[ -x $PREFIX/bin/$2 ]] || skip "the install has no $2"
    [[ $2 != oshc++ ]] || need c++
    OSHCC_MPI=$1 "$PREFIX/bin/$2" "${@:3}" -o hybrid
    expect_dynamic hybrid 'NEEDED.*libmpi'
    [[ $1 == mpich ]] || reject_dynamic hybrid libmpich
    ring_runs ./hybrid
}

finds_the_mpi_on_the_path() {
    make_mpi stdio.h
    PATH=$WORK/mpi/bin:$PATH
    "$OSHCC" -c "$hybrid.c"
    "$OSHCC" hybrid.o -loshmem -o hybrid
    ring_runs ./hybrid
    "$OSHCC" -x c - -o piped <"$hybrid.c"
    ring_runs ./piped
    "$OSHCC" --races "$hybrid.c" -o watched
    ring_runs ./watched
    "$OSHCC" "$ring" -o ring
    reject_dynamic ring "libmpi|$WORK/mpi"
}

others_do_not_depend_on_mpi() {
    need c++
    "$PREFIX/bin/oshc++" -Wl,--no-as-needed -x c++ "$ring" -o ring
    reject_dynamic ring 'libmpi|libopen-'
    [[ -x $PREFIX/bin/oshfort ]] || return 0
    echo 'call shmem_init(); end' >plain.f90
    "$PREFIX/bin/oshfort" -Wl,--no-as-needed plain.f90 -o plain
    reject_dynamic plain 'libmpi|libopen-'
}

chooses_the_mpi() {
    local choice
    make_mpi unused.h
    for choice in "$WORK/mpi" "$WORK/mpi/bin/mpicc"; do
        OSHCC_MPI=none "$OSHCC" --mpi="$choice" "$hybrid.c" -o hybrid
        expect_dynamic hybrid libmpimock
    done
    [[ $(OSHCC_MPI=$WORK/mpi "$OSHCC" --showme:compile) == *" -I$WORK/mpi/include" ]]
    [[ $(OSHCC_MPI=$WORK/mpi "$OSHCC" --showme:link) == *libmpimock.so* ]]
    PATH=$WORK/mpi/bin:$PATH
    [[ $("$OSHCC" --mpi=none -show a.c) != *"$WORK/mpi"* ]]
    [[ $(OSHCC_CC=mpicc.other "$OSHCC" -show a.c) != *"$WORK/mpi"* ]]
    mkdir own
    echo '/* another MPI */' >own/mpi.h
    [[ $("$OSHCC" -Iown -show a.c) != *"$WORK/mpi"* ]]
    run "$OSHCC" --mpi=absent "$ring"
    expect_status 2
    expect_stderr 'cannot use the MPI "absent"'
}

survives_a_broken_mpi() {
    make_mpi unused.h
    PATH=$WORK/mpi/bin:$PATH
    rm mpi/lib/libmpimock.so
    "$OSHCC" "$ring" -o ring
    ln -sf "$OSHCC" mpi/bin/mpicc
    run -t 20 "$OSHCC" "$ring" -o ring
    expect_status 0
}

cmake_prefers_our_headers() {
    local fortran=OFF
    need cmake
    need_peer_header
    [[ -x $PREFIX/bin/oshfort ]] && fortran=ON
    cmake -S "$SUITE/mpi" -B . -DCMAKE_PREFIX_PATH="$PREFIX" -DFORTRAN=$fortran -DMPI_EXECUTABLE_SUFFIX=.openmpi
    cmake --build .
    ring_runs ./linked
    ring_runs ./by_hand
    [[ $fortran == OFF ]] || ring_runs ./fortran
    ! grep -F "$PREFIX" apart.txt || fail "a target that does not link Pashmina has its headers"
}

peer_header_is_refused() {
    local language
    need c++
    need_peer_header
    for language in c c++; do
        # shellcheck disable=SC2046
        run cc -x $language -I"$mpi_include" $(pkg_config "$PREFIX" --cflags) -c "$ring"
        expect_failure
        expect_stderr "error.*not_Pashminas_header"
    done
    run "$OSHCC" -include "$mpi_include/shmem.h" -c "$ring"
    expect_failure
    expect_stderr not_Pashminas_header
}

peer_object_is_refused() {
    need_peer_header
    cc -g -I"$mpi_include" -c "$hybrid.c"
    ar rc hybrid.a hybrid.o
    local input
    for input in hybrid.o hybrid.a; do
        run "$OSHCC" $input
        expect_status 2
        expect_stderr "Open MPI's shmem.h.*$input"
    done
}

# Built with none of our flags, it can be told only by the values that it passes.
peer_constants_end_the_job() {
    need_peer_header
    printf '%s\n' '#include <shmem.h>' 'long cell, pSync[1] = {SHMEM_SYNC_VALUE}, rest[512];' \
        "int main(void) { shmem_init(); $1; shmem_finalize(); }" >foreign.c
    cc -I"$mpi_include" foreign.c -L"$PREFIX/lib" -lshmem -o foreign
    run "$OSHRUN" -n 2 ./foreign
    expect_failure
    expect_stderr "Open MPI's header"
}

needs_no_header() {
    echo 'void shmem_init(void), shmem_finalize(void); int main(void) { shmem_init(); shmem_finalize(); }' >bare.c
    cc -g -c bare.c
    "$OSHCC" bare.o -o bare
    run "$OSHRUN" -n 2 ./bare
    expect_status 0
}

peer_modules_are_ours() {
    local name
    export PKG_CONFIG_LIBDIR=$PREFIX/lib/pkgconfig
    for name in oshmem oshmem-c oshmem-cxx sandia-openshmem osss-ucx; do
        pkg-config --cflags --libs $name | sed 's/ -DSHMEMX_SHORT_NAMES//' | diff - <(pkg-config --cflags --libs pashmina)
    done
    # shellcheck disable=SC2046
    cc -Werror "$TOP/test/interface/dialects.c" $(pkg-config --cflags --libs oshmem) -o short_names
    pkg-config --exists 'oshmem >= 4.1' 'sandia-openshmem >= 1.5'
    [[ -x $PREFIX/bin/oshfort ]] || return 0
    # shellcheck disable=SC2046
    $("$PREFIX/bin/oshfort" --showme:command) "$TOP"/test/languages/fortran/{checks,heap}.f90 \
        $(pkg-config --cflags --libs oshmem-fort) -o heap
    expect_dynamic heap libpashmina
}

for name in openmpi mpich; do
    check "MPI: oshcc with $name" calls_mpi $name oshcc "$hybrid.c"
    check "MPI: oshc++ with $name" calls_mpi $name oshc++ -x c++ "$hybrid.c"
    check "MPI: oshfort with $name's mpif.h" calls_mpi $name oshfort "$hybrid.F90"
    for module in mpi mpi_f08; do
        check "MPI: oshfort with $name's module $module" calls_mpi $name oshfort -DMODULE=$module "$hybrid.F90"
    done
done
check "MPI: the one on the PATH serves only programs that call it" finds_the_mpi_on_the_path
check "MPI: other C++ and Fortran programs do not depend on it" others_do_not_depend_on_mpi
check "MPI: one can be chosen, or none" chooses_the_mpi
check "MPI: a broken one stops no other program" survives_a_broken_mpi
check "MPI: with CMake, our headers win over Open MPI's" cmake_prefers_our_headers
check "peers: Open MPI's shmem.h does not compile with our flags" peer_header_is_refused
check "peers: oshcc refuses an object made with Open MPI's shmem.h" peer_object_is_refused
check "peers: Open MPI's SHMEM_CMP_EQ ends the job" peer_constants_end_the_job 'shmem_long_test(&cell, SHMEM_CMP_EQ, 0)'
check "peers: Open MPI's pSync ends the job" peer_constants_end_the_job 'shmem_barrier(0, 0, 2, pSync)'
check "peers: an object made with no header links" needs_no_header
check "peers: their pkg-config names find Pashmina" peer_modules_are_ours
