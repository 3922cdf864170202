# shellcheck shell=bash disable=SC2154 # suite.sh sets the variables
# Building Pashmina itself: from git, from the tarball, as a .deb, and for another CPU.

jobs=-j$(nproc)
# What is under test here is the build, so it is made short.
quick=(-q CFLAGS=-O0 --disable-dependency-tracking)

# Hides a module from pkg-config.
without() {
    cat >"$WORK/pkg-config" <<END
#!/bin/sh
case "\$*" in *$1*) exit 1 ;; esac
exec $(command -v pkg-config) "\$@"
END
    chmod +x "$WORK/pkg-config"
    export PKG_CONFIG=$WORK/pkg-config
}

# Clones the working tree, edits included, into DIRECTORY and makes its configure.
clone() {
    need git autoreconf automake libtoolize
    [[ -e $TOP/.git ]] || skip "the sources are not a git checkout"
    local git=(git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false
        --git-dir="$WORK/origin.git" --work-tree="$TOP")
    git init -q --bare "$WORK/origin.git"
    "${git[@]}" add -A
    "${git[@]}" commit -qm snapshot
    git clone -q "file://$WORK/origin.git" "$1"
    autoreconf -fi "$1"
}

# Also leaves the tarball for the tests that follow.
installs_from_git() {
    clone source
    (
        cd source || exit
        without criterion
        ./configure "${quick[@]}" --prefix="$WORK/prefix" 2>"$STDERR"
        expect_stderr 'Criterion is missing.*libcriterion-dev'
        make -s "$jobs"
        make -s install dist >/dev/null
        cp pashmina-*.tar.gz "$shared/pashmina.tar.gz"
        [[ -z $(git status --porcelain | tee /dev/stderr) ]] || fail ".gitignore lacks those"
        git ls-files | grep -Ev '(^|/)\.' | sort >"$WORK/tracked"
    )
    rm -rf source origin.git
    ls prefix/bin/osh{cc,run,info} prefix/lib/libpashmina.{so,a} prefix/share/man/man1/oshcc.1
    example_runs "$WORK/prefix"
    tar tf "$shared/pashmina.tar.gz" | cut -d/ -f2- | sort >shipped
    [[ -z $(comm -23 tracked shipped | tee /dev/stderr) ]] || fail "the tarball lacks those"
}

# Unpacks the tarball as ./source.
unpack() {
    if [[ ! -f $shared/pashmina.tar.gz ]]; then
        clone checkout
        (cd checkout && ./configure -q && make -s dist && cp pashmina-*.tar.gz "$shared/pashmina.tar.gz")
    fi
    mkdir source
    tar xf "$shared/pashmina.tar.gz" -C source --strip-components=1
}

installs_from_the_tarball() {
    local tool
    unpack
    mkdir broken build
    for tool in auto{conf,header,reconf,m4te} {aclocal,automake}{,-1.{14..18}} libtoolize m4 python3; do
        printf '#!/bin/sh\necho "%s was called" >&2\nexit 1\n' "$tool" >"broken/$tool"
        chmod +x "broken/$tool"
    done
    # Another library's files in the same prefix must outlive the install and the uninstall.
    local peers=(prefix/lib/{liboshmem.so,pkgconfig/oshmem.pc})
    mkdir -p prefix/lib/pkgconfig
    echo theirs | tee "${peers[@]}"
    touch unpacked
    (
        cd build || exit
        PATH=$WORK/broken:$PATH
        ../source/configure "${quick[@]}" --prefix="$WORK/prefix" --disable-static FC=no
        make -s "$jobs"
        make -s install >/dev/null
    )
    [[ ! -e prefix/bin/oshfort ]] || fail "FC=no installs oshfort"
    example_runs "$WORK/prefix"
    make -s -C build uninstall distclean >/dev/null
    [[ $(cat "${peers[@]}") == $'theirs\ntheirs' ]] || fail "another library's files were changed"
    rm "${peers[@]}"
    [[ -z $(find prefix build ! -type d | tee /dev/stderr) ]] || fail "those were left"
    [[ -z $(find source -newer unpacked | tee /dev/stderr) ]] || fail "the sources were changed"
}

names_the_missing_package() {
    unpack
    without "$1"
    run source/configure -q
    expect_failure
    expect_stderr "$1.* is missing: install the package $2 "
}

passes_distcheck() {
    unpack
    cd source || exit
    ./configure -q && make -s "$jobs" distcheck
}

# Sets $package. Without --from, the script does its own build.
build_deb() {
    need dpkg-deb dpkg-shlibdeps
    if full; then
        unpack
        package=$(source/packaging/build-deb "$WORK")
    else
        package=$("$TOP/packaging/build-deb" --from "$PREFIX" "$WORK")
    fi
}

# The package goes into a private overlay of this system, so Open MPI is there if it is installed.
deb_installs() {
    build_deb
    mkdir overlay
    # shellcheck disable=SC2016
    local private=(unshare --mount bash -ec 'mount -t tmpfs tmpfs overlay
        for dir in opt usr/bin usr/share var/lib/dpkg var/log var/cache; do
            mkdir -p overlay/$dir/{upper,work}
            mount -t overlay -o lowerdir=/$dir,upperdir=overlay/$dir/upper,workdir=overlay/$dir/work \
                overlay /$dir
        done
        exec "$@"' -)
    "${private[@]}" true || skip "an overlay of the system cannot be mounted here"
    # shellcheck disable=SC2016
    run "${private[@]}" bash -ec 'PATH=$PATH:/usr/sbin:/sbin
        peers() { readlink -f /usr/bin/osh{cc,run}; }
        before=$(peers)
        dpkg --no-triggers -i "$1"
        [[ $(peers) == "$before" ]]
        oshcc.pashmina "$2" -o example
        oshrun.pashmina -n 2 ./example
        cc "$3" $(pkg-config --cflags --libs pashmina) -o ring
        /opt/pashmina/bin/oshrun -n 3 ./ring
        dpkg --no-triggers --purge pashmina
        [[ ! -e /opt/pashmina ]]' - "$package" "$TOP/examples/histogram.c" "$ring"
    expect_status 0
    expect_stdout '^a ring of 3$'
}

# What can be checked without root.
deb_unpacks() {
    build_deb
    dpkg-deb --extract "$package" root
    example_runs "$WORK/root/opt/pashmina"
    full || diff <(cd "$PREFIX" && find . ! -type d ! -name '*.la' | sort) \
        <(cd root/opt/pashmina && find . ! -type d | sort)
    (cd root && find . ! -type d) >files
    ! grep -v pashmina files || fail "those names may be another package's"
    dpkg-deb --field "$package" Depends | grep 'libhwloc.*libpmix.*libfabric1'
}

cross_compiles_for_aarch64() {
    local sysroot=$CACHE/aarch64 libs
    need aarch64-linux-gnu-{gcc,gfortran} qemu-aarch64 apt-get
    [[ -d $sysroot ]] || "$SUITE/aarch64-sysroot" "$sysroot" || skip "Debian's arm64 packages are out of reach"
    libs=$sysroot/usr/lib/aarch64-linux-gnu
    unpack
    PKG_CONFIG_SYSROOT_DIR=$sysroot PKG_CONFIG_LIBDIR=$libs/pkgconfig source/configure -q \
        --host=aarch64-linux-gnu --prefix="$WORK/prefix" --enable-werror \
        CC="aarch64-linux-gnu-gcc --sysroot=$sysroot" \
        FC="aarch64-linux-gnu-gfortran --sysroot=$sysroot" PKG_CONFIG=pkg-config
    make -s "$jobs"
    make -s install >/dev/null
    prefix/bin/oshcc "$ring" -o ring
    readelf -h ring | grep AArch64
    run "$OSHRUN" -n 3 qemu-aarch64 -L "$sysroot" ./ring
    expect_status 0
    expect_stdout '^a ring of 3$'
    # REAL*16 is another C type here.
    prefix/bin/oshfort -w -ffree-line-length-none -static-libgfortran \
        "$TOP"/test/languages/fortran/{checks.f90,reductions.F90} -o reductions
    run "$OSHRUN" -n 3 qemu-aarch64 -L "$sysroot" ./reductions
    expect_status 0
}

check "the tarball builds out of tree without Autotools, and uninstalls" installs_from_the_tarball
check "configure names the package for libfabric" names_the_missing_package libfabric libfabric-dev
check "configure names the package for PMIx" names_the_missing_package pmix libpmix-dev
check "configure names the package for hwloc" names_the_missing_package hwloc libhwloc-dev
check "the .deb holds a working install, under names of its own" deb_unpacks
check "the .deb installs beside Open MPI" deb_installs
if full; then
    check "an in-tree build from a git URL, without Criterion, outlives the clone" installs_from_git
    check "make distcheck" passes_distcheck
    check "a cross build for aarch64 runs under QEMU" cross_compiles_for_aarch64
fi
