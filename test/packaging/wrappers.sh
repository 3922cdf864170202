# shellcheck shell=bash disable=SC2154 # suite.sh sets the variables
# oshcc, oshc++ and oshfort.

# Runs oshcc over a compiler that prints one argument a line.
pass_through() {
    printf '#!/bin/sh\nprintf "[%%s]\\n" "$@"\n' >echo-cc
    chmod +x echo-cc
    run env OSHCC_CC=./echo-cc "$OSHCC" "$@"
    expect_status 0
}

compiles_and_links() {
    local wrapper=$PREFIX/bin/$1
    [[ $2 == c ]] || need c++
    "$wrapper" -x "$2" -Wall -Werror -c "$ring"
    "$wrapper" ring.o -o ring
    ring_runs ./ring
    expect_dynamic ring "\(RPATH\).*\[$PREFIX/lib\]"
    reject_dynamic ring RUNPATH
}

links_only_when_linking() {
    local arguments
    echo '-O2 -c a.c' >response
    for arguments in '-c a.c' '-S a.c' '-E a.c' '-M a.c' '-MM a.c' '-fsyntax-only a.c' '' -v \
        -dumpversion '-v -o out -I dir' a.h '-x c-header a.inc' '-r a.o b.o' @response; do
        # shellcheck disable=SC2086
        pass_through $arguments
        expect_stdout "^\[-I$PREFIX/include\]"
        reject_stdout '^\[-(L|l|Wl)'
    done
    for arguments in a.c 'a.o -o -c' '-MD a.c' '-x c -' '-shared a.o' -lapp 'a.o -Xlinker -E'; do
        # shellcheck disable=SC2086
        pass_through $arguments
        [[ $(tail -n 1 "$STDOUT") == '[-lpashmina]' ]] || fail "$arguments is not linked"
    done
}

clang_has_no_unused_flags() {
    need clang
    OSHCC_CC=clang "$OSHCC" -Werror -c "$ring"
    OSHCC_CC=clang "$OSHCC" -Werror ring.o -o ring
    ring_runs ./ring
}

keeps_arguments_whole() {
    # shellcheck disable=SC2016
    local arguments=('-DTEXT="a  b"' 'my file.c' '' '*' "it's" '$(false) \n' $'two\nlines') shown
    pass_through -c "${arguments[@]}"
    tail -n 8 "$STDOUT" | diff - <(printf '[%s]\n' "${arguments[@]}")
    shown=$(OSHCC_CC=./echo-cc "$OSHCC" -show -c "${arguments[@]}")
    eval "$shown" | diff - "$STDOUT"
}

shows_its_flags() {
    local form compile link
    for form in --showme -showme -show; do
        run "$OSHCC" "$form" absent.c -o absent
        expect_status 0
        expect_stdout "^[^ ]+ .*-I$PREFIX/include .*absent.c -o absent .*-lpashmina$"
    done
    compile=$("$OSHCC" --showme:compile)
    link=$("$OSHCC" --showme:link)
    [[ $compile != *-lpashmina* && $link != *" -I"* ]] || fail "the flags are mixed up"
    # shellcheck disable=SC2086
    cc $compile -c "$ring" && cc ring.o $link -o ring
    ring_runs ./ring
    [[ $("$OSHCC" --showme:incdirs) == "$PREFIX/include" ]]
    [[ $("$OSHCC" --showme:libdirs) == "$PREFIX/lib" ]]
    run "$OSHCC" --showme:nonsense
    expect_failure
    expect_stderr 'unknown option --showme:nonsense'
}

answers_help_and_version() {
    local wrapper
    for wrapper in "$PREFIX"/bin/osh{cc,c++,cxx,CC,fort}; do
        [[ -e $wrapper || $wrapper != *fort ]] || continue
        run "$wrapper" --help
        expect_status 0
        expect_stdout --showme:link
        run "$wrapper" --version
        expect_status 0
        expect_stdout '\(Pashmina\) [0-9]+\.[0-9]+'
    done
}

takes_another_compiler() {
    local variable
    for variable in OSHCC_CC OSHMEM_CC SHMEM_CC; do
        [[ $(env "$variable=other -m64" "$OSHCC" -show) == "other -m64 -I"* ]]
    done
    [[ $(OSHCC_CC=first SHMEM_CC=second "$OSHCC" --showme:command) == first ]]
    [[ $(OSHCXX_CXX=other OSHCC_CC=wrong "$PREFIX/bin/oshCC" --showme:command) == other ]]
    run env OSHCC_CC=false "$OSHCC" a.c
    expect_status 1
    run env OSHCC_CC=no-such-compiler "$OSHCC" a.c
    expect_status 127
    expect_stderr 'cannot find the compiler no-such-compiler.*OSHCC_CC'
    run -t 20 env OSHCC_CC="$OSHCC" "$OSHCC" a.c
    expect_failure
    expect_stderr 'is this wrapper'
}

ignores_another_shmem() {
    mkdir other
    echo '#error another shmem.h' >other/shmem.h
    echo 'not a library' >other/libsma.so
    "$OSHCC" -Iother "$ring" -Lother -lsma -o ring
    ring_runs ./ring
}

links_the_maths_library() {
    printf '#include <math.h>\nint main(int n, char **v) { return !v || sqrt(n * 9) != 3; }\n' >root.c
    "$OSHCC" root.c -o root
    ./root
}

takes_old_fortran() {
    [[ -x $PREFIX/bin/oshfort ]] || skip "the install has no oshfort"
    printf "      data i/X'FF'/\n      if (i .ne. 255) stop 1\n      end\n" >old.f
    "$PREFIX/bin/oshfort" old.f -o old
    ./old
}

links_statically() {
    need_archive
    "$OSHCC" "$1" "$ring" -lsma -o ring
    reject_dynamic ring libpashmina
    ring_runs ./ring
}

check "oshcc compiles and links, with an RPATH" compiles_and_links oshcc c
for name in oshc++ oshcxx oshCC; do
    check "$name compiles and links, with an RPATH" compiles_and_links $name c++
done
check "oshcc adds link flags only when linking" links_only_when_linking
check "oshcc over clang -Werror" clang_has_no_unused_flags
check "oshcc links the maths library" links_the_maths_library
check "oshfort takes old hexadecimal constants" takes_old_fortran
check "oshcc keeps arguments whole" keeps_arguments_whole
check "oshcc shows its flags" shows_its_flags
check "the wrappers answer --help and --version" answers_help_and_version
check "the wrappers take another compiler" takes_another_compiler
check "oshcc ignores another SHMEM's directories" ignores_another_shmem
check "oshcc -static-libpashmina" links_statically -static-libpashmina
check "oshcc -static" links_statically -static
