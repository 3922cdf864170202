# shellcheck shell=bash disable=SC2154 # suite.sh sets the variables
# Users' build systems and shells, against the install.

pkg_config() { PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config "${@:2}" pashmina; }

# One flag a line, with "dir/.." taken out.
normalize() { tr ' ' '\n' | sed -E ':again; s,/[^/]+/\.\.(/|$),\1,; t again; /^$/d' | sort -u; }

pkg_config_matches_oshcc() {
    diff <(pkg_config "$PREFIX" --cflags | normalize) <("$OSHCC" --showme:compile | normalize)
    diff <(pkg_config "$PREFIX" --libs | normalize) <("$OSHCC" --showme:link | normalize)
    [[ $("$OSHCC" --showme:version) == *" $(pkg_config "$PREFIX" --modversion)" ]]
}

pkg_config_builds() {
    # shellcheck disable=SC2046
    cc "$ring" $(pkg_config "$1" --cflags --libs) -o ring
    ring_runs ./ring "$1"
}

pkg_config_links_statically() {
    need_archive
    # shellcheck disable=SC2046
    cc "$ring" "$PREFIX/lib/libpashmina.a" -Wl,--as-needed \
        $(pkg_config "$PREFIX" --static --cflags --libs) -o ring
    reject_dynamic ring libpashmina
    ring_runs ./ring
}

cmake_finds_the_package() {
    local fortran=OFF
    need cmake
    [[ -x $1/bin/oshfort ]] && fortran=ON
    cmake -S "$SUITE/cmake" -B . -DCMAKE_PREFIX_PATH="$1" -DFORTRAN=$fortran
    cmake --build .
    run ctest --output-on-failure
    expect_status 0
    expect_stdout '100% tests passed'
    ring_runs ./ring "$1"
    if [[ -f $1/lib/libpashmina.a ]]; then
        reject_dynamic ring_static libpashmina
        ring_runs ./ring_static "$1"
    fi
}

cmake_takes_oshcc() {
    need cmake
    CC=$OSHCC cmake -S "$SUITE/cmake" -B . -DWRAPPED=ON
    cmake --build .
    ring_runs ./ring
}

autoconf_takes_oshcc() {
    need autoreconf automake
    cp "$SUITE"/autoconf/{configure.ac,Makefile.am} "$ring" .
    autoreconf -i
    ./configure CC="$OSHCC"
    make
    ring_runs ./ring
}

alias_links() {
    cc -I"$PREFIX/include" "$ring" -L"$PREFIX/lib" -l"$1" -o ring
    expect_dynamic ring 'NEEDED.*\[libpashmina\.so\.[0-9]+\]'
    ring_runs ./ring
}

# moved NAME COMMAND...: runs COMMAND with the path of a copy of the install.
moved() {
    cp -dR "$PREFIX" "$WORK/$1"
    "${@:2}" "$WORK/$1"
}

wrappers_follow() {
    local tool
    ln -s "$1/bin/oshcc" linked-cc
    ./linked-cc "$ring" -o ring
    ring_runs ./ring "$1"
    for tool in "$1"/bin/*; do
        "$tool" --version
        ! ldd "$tool" 2>&1 | grep -F "$PREFIX" || fail "$tool uses the old prefix"
    done
    ! grep -rIlF --exclude='*.la' "$PREFIX" "$1" || fail "those files name the old prefix"
}

modulefile_loads() {
    local init=/usr/share/modules/init/bash
    [[ -f $init ]] || skip "Environment Modules is not installed"
    # shellcheck disable=SC2016
    bash -ec '. "$1"; module use "$2/share/modulefiles"; path=$PATH
        module load pashmina
        [[ $(command -v oshcc) == "$2/bin/oshcc" ]]
        pkg-config --exists pashmina
        cc "$3" -lsma -o ring
        timeout 120 oshrun -n 3 ./ring
        module unload pashmina
        [[ $PATH == "$path" ]]' - "$init" "$1" "$ring" >"$STDOUT"
    expect_stdout '^a ring of 3$'
}

# completes EXPECTED TOOL WORD...: the last word has exactly these completions.
completes() {
    COMP_WORDS=("$PREFIX/bin/$2" "${@:3}")
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _pashmina_complete "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || true
    [[ ${COMPREPLY[*]} == "$1" ]] || fail "${*:2} completes to '${COMPREPLY[*]}'"
}

bash_completes() {
    # shellcheck source=packaging/completion.bash
    . "$PREFIX/share/bash-completion/completions/oshcc"
    complete -p oshrun oshinfo oshc++
    completes --bind-to oshrun -n 2 --bi
    completes none oshrun --bind-to no
    completes --version oshinfo --vers
    completes --showme oshcc --show
    completes 'link libdirs libs' oshcc --showme : li
    completes '' oshcc ring
}

symbols_are_versioned() {
    local library=$PREFIX/lib/libpashmina.so
    expect_dynamic "$library" 'SONAME.*\[libpashmina\.so\.[0-9]+\]'
    nm -D --defined-only --with-symbol-versions "$library" >symbols
    grep -q ' shmem_init@@PASHMINA_1$' symbols
    ! grep -Ev '[ @]PASHMINA_([0-9.]+|PRIVATE)$' symbols || fail "those have no version"
}

need_baseline() {
    need abidiff abidw
    [[ -x $PREFIX/bin/oshfort ]] || skip "the baseline includes the Fortran binding"
}

abi_matches_the_baseline() {
    need_baseline
    "$TOP/packaging/abi" check "$PREFIX"
}

# abi_change_is_noticed SED-SCRIPT REGEX: with that edit to the baseline, the check fails.
abi_change_is_noticed() {
    need_baseline
    cp -R "$TOP"/packaging/{abi,abi-baseline} .
    gzip -d abi-baseline/functions.xml.gz
    sed -i "$1" abi-baseline/*
    gzip -1 abi-baseline/functions.xml
    run ./abi check "$PREFIX"
    expect_status 1
    expect_stdout "$2"
}

check "pkg-config gives oshcc's flags" pkg_config_matches_oshcc
check "pkg-config builds a program" pkg_config_builds "$PREFIX"
check "pkg-config links statically" pkg_config_links_statically
check "CMake finds Pashmina::shmem" cmake_finds_the_package "$PREFIX"
check "CMake takes CC=oshcc" cmake_takes_oshcc
check "Autoconf takes CC=oshcc" autoconf_takes_oshcc
for name in sma shmem oshmem openshmem; do
    check "-l$name links to Pashmina" alias_links $name
done
check "a moved install: the tools" moved 'new, with spaces' wrappers_follow
check "a moved install: pkg-config" moved new pkg_config_builds
check "a moved install: CMake" moved 'new place' cmake_finds_the_package
check "a moved install: the modulefile" moved new modulefile_loads
check "bash completes options" bash_completes
check "the soname and the symbols have versions" symbols_are_versioned
check "the ABI matches the baseline" abi_matches_the_baseline
check "the ABI check notices a lost routine" abi_change_is_noticed \
    's/shmem_long_p\b/shmem_long_lost/g' shmem_long_lost
check "the ABI check notices a changed type" abi_change_is_noticed \
    "/name='shmem_team_config_t'/s/size-in-bits='32'/size-in-bits='64'/" shmem_team_config_t
check "the ABI check notices a changed constant" abi_change_is_noticed \
    's/^SHMEM_CMP_EQ .*/SHMEM_CMP_EQ 77/' 'SHMEM_CMP_EQ 77'
