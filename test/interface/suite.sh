#!/bin/bash
# What the install declares and exports, against the standard's lists: functions.tsv has every C
# function of OpenSHMEM 1.6 and the seven that it removed, and names.tsv its other names.
# shellcheck source=test/harness.sh
. "$(dirname "$0")/../harness.sh"

strict=(-Wall -Wextra -pedantic -Werror -fsyntax-only -I"$PREFIX/include")
library=$PREFIX/lib/libpashmina.so
legacy='start_pes|_my_pe|_num_pes|shmalloc|shfree|shrealloc|shmemalign'

functions() { tail -n +2 "$SUITE/functions.tsv" | cut -f1 | sort; }
names() { awk -v kinds="^($1)\$" '$2 ~ kinds { print $1 }' "$SUITE/names.tsv"; }
exported() { nm -D --defined-only --without-symbol-versions "$library"; }

# none FILE COMPLAINT
none() { [[ ! -s $1 ]] || fail "$2: $(<"$1")"; }

# Waits, tests and locks may add volatile to their first pointer.
prototypes_match() {
    awk -F '\t' 'NR == 1 { print "#include <pshmem.h>"; next }
        {
            type = $4
            sub($1 "\\(", "(", type)
            loose = type
            if ($1 ~ /wait|test|_lock$/) sub(/\(/, "(volatile ", loose)
            for (twin = 0; twin <= ($1 ~ /^shmem_/); twin++) {
                name = (twin ? "p" : "") $1
                is = "__builtin_types_compatible_p(__typeof__(" name "), "
                printf "_Static_assert(%s%s) || %s%s), \"%s\");\n", is, type, is, loose, name
            }
        }' "$SUITE/functions.tsv" >prototypes.c
    (($(grep -c _Static_assert prototypes.c) > 3500))
    "$OSHCC" -fsyntax-only prototypes.c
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
         /^shmem_/ && (kind[$1] != "W" || kind["p" $1] != "T" || address[$1] != address["p" $1])' \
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
        grep -Ev "^(pash_|pashmina_foreign_|p?shmemx?_|($legacy)\$)|_\$" >strays || true
    none strays "outside our namespaces"
}

# Fortran entry points end in an underscore.
nothing_else_is_exported() {
    echo '#include <shmemx.h>' | "$OSHCC" -E -x c - >extensions
    {
        functions | sed 'p; s/^shmem_/pshmem_/'
        grep -o '\bshmemx_[A-Za-z0-9_]*' extensions | sed 'p; s/^/p/' || true
    } | sort -u >allowed
    exported | awk '$2 != "A" { print $3 }' | sort -u | comm -23 - allowed |
        grep -Ev '^(p?shmemx?_[a-z0-9_]+|start_pes|my_pe|num_pes|shp[a-z]+)_$|^pashmina_foreign_' >strays || true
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
    for header in shmem.h shmemx.h pshmem.h; do
        echo "#include <$header>" | "$1" -x "$2" "-std=$3" "${strict[@]}" -
    done
}

no_macro_leaks() {
    printf '#include <%s>\n' stddef.h stdint.h >base.c
    printf '#include <%s>\n' shmem.h shmemx.h pshmem.h >ours.c
    local file
    for file in base ours; do
        "$OSHCC" -std=c11 -E -dM $file.c | awk '{ sub(/\(.*/, "", $2); print $2 }' | sort >$file
    done
    comm -13 base ours | grep -Ev '^(P?SHMEMX?_|p?shmemx?_)' | comm -23 - <(names constant | sort) >leaks
    none leaks "macros outside the standard's namespaces"
    # Programs take these to mean another vendor's library, and bale's configure Cray's signatures.
    "$OSHCC" -E -dD ours.c >expanded
    grep -Eow 'OSHMEM_[A-Z_]*|SHMEM_PLATFORM_[A-Z_]*|CRAY_SHMEM[A-Z_]*|shmemx_(team_)?alltoallv|shmemx_putmem_signal' \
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
    comm -13 base ours | grep -Ev "^(SHMEMX?_|p?shmemx?_|(struct|enum|union|$legacy)\$)" >leaks || true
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
check "every function is declared with its prototype, and its twin too" prototypes_match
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
