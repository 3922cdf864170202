#!/bin/bash
# What the install declares and exports, against the standard's lists: functions.tsv has every C
# function of OpenSHMEM 1.6 and the seven that it removed, and names.tsv its other names.
# shellcheck source=test/harness.sh
. "$(dirname "$0")/../harness.sh"
use_hosts 2

strict=(-Wall -Wextra -pedantic -Wredundant-decls -Wundef -Wshadow -Wconversion -Werror
    -fsyntax-only -I"$PREFIX/include")
library=$PREFIX/lib/libpashmina.so
legacy='start_pes|_my_pe|_num_pes|shmalloc|shfree|shrealloc|shmemalign'
# Open MPI's typed routines that the standard lacks.
beyond='shmem_(ctx_)?(int|long|longlong)_(atomic_(fetch_)?(and|or|xor)(_nbi)?|(and|or|xor)_reduce)'
beyond+='|shmem_u?short_(wait_until|test)_(all|any|some)(_vector)?'

functions() { tail -n +2 "$SUITE/functions.tsv" | cut -f1 | sort; }
names() { awk -v kinds="^($1)\$" '$2 ~ kinds { print $1 }' "$SUITE/names.tsv"; }
exported() { nm -D --defined-only --without-symbol-versions "$library"; }

# none FILE COMPLAINT
none() { [[ ! -s $1 ]] || fail "$2: $(<"$1")"; }

# prototypes_match COMPILER FLAG...
prototypes_match() {
    need "$1"
    awk -F '\t' 'NR == 1 { print "#include <pshmem.h>"; next }
        {
            type = $4
            sub($1 "\\(", "(", type)
            for (twin = 0; twin <= 1; twin++) {
                name = (twin ? "p" : "") $1
                is = "__builtin_types_compatible_p(__typeof__(" name "), "
                printf "_Static_assert(%s%s), \"%s\");\n", is, type, name
            }
        }' "$SUITE/functions.tsv" >prototypes.c
    (($(grep -c _Static_assert prototypes.c) > 3500))
    "$@" -I"$PREFIX/include" -fsyntax-only prototypes.c
}

# every_routine_can_be_wrapped COMPILER FLAG...: a name is bracketed only where it is a generic too.
every_routine_can_be_wrapped() {
    need "$1"
    awk -F '\t' 'NR == 1 { print "#include <pshmem.h>"; next }
        {
            if ($1 ~ /^shmem_(sync|swap|wait_until|signal_(add|set))$/) sub($1, "(&)", $4)
            for (n = 1; $4 !~ /\(void\)$/ && match($4, /[^@.][,)]( |$)/); n++) {
                $4 = substr($4, 1, RSTART) " a" n "@" substr($4, RSTART + 1)
            }
            gsub(/@/, "", $4)
            if ($4 !~ /_Complex/) print $4 " { for (;;) (void)p" $1 "; }"
        }' "$SUITE/functions.tsv" >tool.c
    "$@" -I"$PREFIX/include" -Wno-unused-value -Wno-address -Werror -fsyntax-only tool.c
}

# visible VERSION: the names that a C11 program can see.
visible() {
    printf '#include <%s>\n' shmem.h pshmem.h |
        "$OSHCC" -std=c11 "-DSHMEMX_API_VERSION=$1" -E -dD -P -x c - |
        grep -Eo '\b(p?shmem|SHMEM)_\w+' | sed 's/^p//' | sort -u
}

later_names_are_hidden() {
    local in_105='team|TEAM|CTX_INVALID|MALLOC_|with_hints|pcontrol|signal|SIGNAL|atomic_.*_nbi$'
    in_105+='|_(all|any|some)_vector$|(until|test)_(all|any|some)$|_reduce$'
    in_105+='|_(alltoalls?|broadcast|f?collect)(mem)?$'
    local in_106='query_initialized|team_ptr|session|SESSION|_ib(put|get)|signal_(add|set)$|pe_quiet|scan$'
    visible 106 >all
    grep -Ev "$in_106" all | diff - <(visible 105)
    grep -Ev "$in_106|$in_105" all | diff - <(visible 104)
    run "$OSHCC" -DSHMEMX_API_VERSION=15 -fsyntax-only "$SUITE/usage.c"
    expect_stderr 'must be 104, 105 or 106'
}

# older_version_compiles VERSION
older_version_compiles() {
    need g++
    printf '#include <pshmemx.h>\nchar minor[SHMEM_MINOR_VERSION == %d ? 1 : -1];\n' $(($1 - 100)) >old.c
    gcc "-DSHMEMX_API_VERSION=$1" "${strict[@]}" old.c
    g++ -x c++ "-DSHMEMX_API_VERSION=$1" "${strict[@]}" old.c
}

# own_routines_link FLAG...
own_routines_link() {
    [[ $# == 0 || -f ${library%.so}.a ]] || skip "the static library is not installed"
    passes -n 2 "$(compile own_names.c -DSHMEMX_API_VERSION=104 -Werror "$@")"
}

# Each macro must lead to a routine.
renamed_routines_exist() {
    {
        echo '#include <pshmemx.h>'
        sed -En 's/^#define (p?shmemx?_\w+) p?shmem_\w+$/void (*to_\1)(void) = (void (*)(void))\1;/p' \
            "$PREFIX"/include/*shmem*.h
        echo 'int main(void) { return 0; }'
    } >renamed.c
    (($(wc -l <renamed.c) > 200))
    "$OSHCC" renamed.c -o renamed
}

# peer_names_pass PES COMPILER FLAG...
peer_names_pass() {
    passes -n "$1" "$(COMPILER=$2 compile peer_names.c -Werror "${@:3}")"
    reject_stderr 'pashmina:'
}

# dialect_builds KIND COMPILER LANGUAGE [FLAG...]
dialect_builds() {
    need "$2"
    OSHCC_CC=$2 "$OSHCC" -g -x "$3" "-D$1" "${@:4}" -c "$SUITE/dialects.c" 2>messages
    OSHCC_CC=$2 "$OSHCC" dialects.o -o dialects 2>>messages
    none messages "the compiler's messages"
    passes -n 2 "$WORK/dialects"
}

other_errors_are_shown() {
    printf '#include <shmem.h>\nint f(void) { return my_pe() + absent; }\n' >wrong.c
    run "$OSHCC" -c wrong.c
    expect_status 1
    expect_stderr 'absent.* undeclared'
    reject_stderr implicit
}

interior_pointers_are_forgiven() {
    passes -n 2 interior.c
    expect_count 1 'warning: .* 64 bytes into a block of 256 bytes' "$STDERR"
    expect_count 1 'pashmina:' "$STDERR"
    launch -n 2 SHMEM_CHECK=1 interior.c
    expect_status 1
    expect_stderr 'shmem_free.*: error: .* 64 bytes into a block of 256 bytes'
}

names_are_defined() {
    {
        names header | sed 's/.*/#include <&>/'
        names 'constant|handle' | sed 's/.*/char size_of_&[sizeof(&)];/'
        names type | sed 's/.*/& a_&;/'
        names generic | sed 's/.*/#ifndef &\n#error &\n#endif/'
        names constant | sed -n '/STRING/!s/^_\(.*\)/_Static_assert(& == \1, "&");/p'
    } >names.c
    "$OSHCC" -std=c11 -fsyntax-only names.c
}

# twinned NM-LISTING: each function is there, a weak alias of its strong twin.
twinned() {
    awk 'NR == FNR { if (NF == 3) { address[$3] = $1; kind[$3] = $2 }; next }
         !($1 in kind) { print $1; next }
         kind[$1] != "W" || kind["p" $1] != "T" || address[$1] != address["p" $1]' \
        "$1" <(functions) >wrong
    none wrong "missing, or not a weak alias of its twin"
}

shared_library_is_complete() {
    exported >symbols
    twinned symbols
}

static_library_is_complete() {
    [[ -f ${library%.so}.a ]] || skip "the static library is not installed"
    nm --defined-only --extern-only "${library%.so}.a" >symbols
    twinned symbols
    # A static link sees hidden symbols too.
    awk 'NF == 3 { print $3 }' symbols |
        grep -Ev "^(pash_|pashmina_foreign_|__wrap_|p?shmemx?_|p?($legacy)\$)|_\$" >strays || true
    none strays "outside our namespaces"
}

# Fortran entry points end in an underscore.
nothing_else_is_exported() {
    echo '#include <shmemx.h>' | "$OSHCC" -E -x c - >extensions
    {
        functions | sed 'p; s/^/p/'
        grep -Eo "\b($beyond)\b" extensions | sed 'p; s/^/p/'
        grep -o '\bshmemx_[A-Za-z0-9_]*' extensions | sed 'p; s/^/p/' || true
    } | sort -u >allowed
    exported | awk '$2 != "A" { print $3 }' | sort -u | comm -23 - allowed |
        grep -Ev '^(p?shmemx?_[a-z0-9_]+|start_pes|my_pe|num_pes|shp[a-z]+)_$|^pashmina_foreign_|^__wrap_(my_pe|num_pes|globalexit)$' >strays || true
    none strays "exported, but neither in the standard nor in shmemx.h"
}

# A call through the dynamic linker to a shmem_ name would show up in a profiler.
internals_call_no_public_name() {
    readelf -rW "$library" | grep -Eo " (shmem_[a-z0-9_]*[a-z0-9]|$legacy)\\b" >calls || true
    none calls "called by the library itself"
}

# headers_are_clean COMPILER LANGUAGE STANDARD...
headers_are_clean() {
    local standard header
    need "$1"
    for standard in "${@:3}"; do
        "$1" -x "$2" "-std=$standard" "${strict[@]}" "$SUITE/usage.c"
    done
    for header in shmem.h shmemx.h pshmem.h pshmemx.h; do
        echo "#include <$header>" | "$1" -x "$2" "-std=$3" "${strict[@]}" -
        # Without it, gcc takes shmem.h for a system header and says nothing.
        echo "#include <$header>" | "$1" -x "$2" "-std=$3" "${strict[@]}" -DSHMEMX_PLAIN_PROTOTYPES -
    done
}

no_macro_leaks() {
    printf '#include <%s>\n' stddef.h stdint.h >base.c
    printf '#include <%s>\n' shmem.h shmemx.h pshmem.h >ours.c
    local file
    for file in base ours; do
        "$OSHCC" -std=c11 -E -dM $file.c | awk '{ sub(/\(.*/, "", $2); print $2 }' | sort >$file
    done
    comm -13 base ours |
        grep -Ev '^(P?SHMEMX?_|p?shmemx?_|PySHMEM_HAVE_|HAVE_SHMEMX_WTIME$|_SHMEM_ALLTOALLS?_SYNC_SIZE$)' |
        comm -23 - <(names constant | sort) >leaks
    none leaks "macros outside the standard's namespaces"
    # Programs take these to mean another vendor's library, and bale's configure Cray's signatures.
    cc -I"$PREFIX/include" -E -dD ours.c >expanded
    grep -Eow 'OSHMEM_[A-Z_]*|SHMEM_PLATFORM_[A-Z_]*|CRAY_SHMEM[A-Z_]*|shmemx_team_alltoallv|shmemx_putmem_signal' \
        expanded >foreign || true
    none foreign "names that belong to other libraries"
}

no_declaration_leaks() {
    need clang
    printf '#include <%s>\n' stddef.h stdint.h >base.c
    printf '#include <%s>\n' shmem.h shmemx.h pshmem.h >ours.c
    local file
    for file in base ours; do
        # ccache, if it stands in for clang, would replay the dump of another file.
        CCACHE_DISABLE=1 clang -std=c11 -I"$PREFIX/include" -fsyntax-only -Xclang -ast-dump \
            -fno-color-diagnostics $file.c |
            sed -En "/^[|\`]-[A-Za-z]+Decl|EnumConstantDecl/ { s/ ('.*|definition)\$//; s/.* //; /^[A-Za-z_][A-Za-z0-9_]*\$/p }" |
            sort -u >$file
    done
    grep -qx shmem_init ours
    comm -13 base ours | grep -Ev "^(SHMEMX?_|p?shmemx?_|(struct|enum|union|p?($legacy))\$)" >leaks || true
    none leaks "declarations outside the standard's namespaces"
}

includes_point_one_way() {
    need python3
    cd "$TOP"
    python3 "$SUITE/layers.py" >"$WORK/wrong"
    none "$WORK/wrong" "includes that point the wrong way"
}

# oshrun, the library and the unit tests each link only some sources, so the linker would not say.
no_function_is_defined_twice() {
    cd "$TOP"
    grep -roE --include='*.c' '^[a-zA-Z_][a-zA-Z0-9_ *]*[ *]pash_[a-z0-9_]+\([^;]*$' src transports pmi |
        sed -En '/:static /!s/:.*(pash_[a-z0-9_]+)\(.*/ \1/p' | sort -u | cut -d' ' -f2 | sort |
        uniq -d >"$WORK/wrong"
    none "$WORK/wrong" "functions that are defined twice"
}

check "no function is defined twice" no_function_is_defined_twice
for compiler in gcc clang; do
    check "every function and twin has the standard's prototype under $compiler" prototypes_match $compiler
done
check "a tool can wrap every routine under gcc" every_routine_can_be_wrapped gcc
check "a tool can wrap every routine under pedantic gcc" every_routine_can_be_wrapped gcc -pedantic -DSHMEMX_PLAIN_PROTOTYPES
check "a tool can wrap every routine under clang" every_routine_can_be_wrapped clang -pedantic
check "a tool can wrap every routine in C++" every_routine_can_be_wrapped g++ -x c++
check "SHMEMX_API_VERSION hides exactly the later names" later_names_are_hidden
for version in 104 105; do
    check "the headers compile as version $version" older_version_compiles $version
done
check "a program's own routines may have later names" own_routines_link
check "a program's own routines may have later names, linked statically" own_routines_link -static-libpashmina
for kind in SHORT_NAMES OWN_FUNCTIONS VOLATILE_TOOL SPARE_CLOCK; do
    for compiler in 'gcc c' 'clang c' 'g++ c++' 'clang++ c++'; do
        # shellcheck disable=SC2086
        check "a program with $kind builds under ${compiler% *}" dialect_builds $kind $compiler -Wall -Werror
    done
done
check "short names with warnings off" dialect_builds SHORT_NAMES gcc c -w -std=gnu89
check "a second attempt shows the remaining errors" other_errors_are_shown
check "every renamed routine exists" renamed_routines_exist
check "other libraries' names in C" peer_names_pass 3 oshcc
check "other libraries' names in C++" peer_names_pass 2 oshc++ -x c++
check "other libraries' names across hosts" peer_names_pass 2+1 oshcc
for setting in SHMEM_CHECK=1 SHMEM_DELAY=1; do
    check "other libraries' names with $setting" passes -n 3 $setting peer_names.c
done
check "a pointer into a block is forgiven once, but not under --check" interior_pointers_are_forgiven
check "every constant, type, generic and header is there" names_are_defined
check "the shared library exports every function and its twin" shared_library_is_complete
check "the static library has every function and its twin" static_library_is_complete
check "no internal symbol is exported" nothing_else_is_exported
check "the library calls none of its public names" internals_call_no_public_name
for compiler in gcc clang; do
    check "the headers are clean as C under $compiler" headers_are_clean $compiler c c99 c11 c17 gnu17
done
for compiler in g++ clang++; do
    check "the headers are clean as C++ under $compiler" headers_are_clean $compiler c++ c++{11,14,17,20}
done
check "the headers leak no macro" no_macro_leaks
check "the headers leak no declaration" no_declaration_leaks
check "includes point one way, and form no circle" includes_point_one_way
if ! sanitized; then
    check "an idle PE holds under 16 MiB and no libfabric" passes -n 4 footprint.c
fi
