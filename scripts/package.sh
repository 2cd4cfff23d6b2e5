#!/bin/bash
# Usage: package.sh deb|tarball BINARIES LLVM OUTPUT
# Packs the programs in the folder BINARIES, which were built against the prefix LLVM, into the folder OUTPUT.
set -euo pipefail
shopt -s inherit_errexit
umask 022

kind=$1
binaries=$(realpath "$2")
llvm=$3
mkdir -p "$4"
output=$(realpath "$4")
cd "$(dirname "$0")/.."
version=$("$binaries/cgra-tv" --version | cut -d ' ' -f 2)
work=$(mktemp -d "$output/.package-XXXXXX")
trap 'rm -rf "$work"' EXIT

# The paths of the libraries that these programs load.
libraries_of() {
    ldd "$@" | awk '$2 == "=>" { print $3 }' | sort -u
}

# The Debian package that holds the file $1. Some know their files only by the path outside /usr.
owner_of() {
    dpkg-query -S "*$(realpath "$1" | sed 's|^/usr||')" | sed -n '1s/:.*//p'
}

# The packages of the libraries that these programs name, each at the installed upstream version or later.
# dpkg-shlibdeps fails here, since it takes libLLVM's owner to be that of a link to it.
dependencies_of() {
    local library
    objdump -p "$@" | awk '$1 == "NEEDED" { print "/" $2 }' >"$work/needed"
    for library in $(libraries_of "$@" | grep -F -f "$work/needed"); do
        dpkg-query -W -f '${Package} (>= ${Version})\n' "$(owner_of "$library"):$(dpkg --print-architecture)"
    done | sed 's/-[^- ]*)$/)/' | sort -u | paste -s -d , | sed 's/,/, /g'
}

# The folder of the crate $1.
crate() {
    cargo metadata --locked --format-version 1 --filter-platform host-tuple |
        sed -n 's|.*"manifest_path":"\([^"]*/'"$1"'-[^"/]*\)/Cargo.toml".*|\1|p'
}

# Our licence, and those of the SAT solver, the allocator, LLVM and isl, which are linked into the programs.
licences() {
    cat LICENSE
    printf '\nThe programs contain CaDiCaL, under this licence:\n\n'
    cat "$(crate cadical)/cadical/LICENSE"
    printf '\ncgra-tv contains mimalloc, under this licence:\n\n'
    cat "$(crate libmimalloc-sys)/mimalloc/LICENSE"
    printf '\ncgra-tv contains parts of LLVM and MLIR, under these licences:\n\n'
    cat "/usr/share/doc/$(owner_of "$llvm/lib/libLLVMCore.a")/copyright"
    # LLVM's file does not name its copy of isl. Debian's own, which g++ needs, has the same authors and licence.
    printf '\ncgra-tv contains isl, under this licence:\n\n'
    cat /usr/share/doc/libisl23/copyright
}

# What both kinds hold, under the prefix $1.
install_under() {
    install -D -s -t "$1/bin" "$binaries/cgra-tv" "$binaries/cgra-opt"
    install -D -s -m 644 -t "$1/lib/cgra-tv" "$binaries/libcgra_tv_plugin.so"
    install -D -m 644 -t "$1/share/cgra-tv/irdl" dialects/irdl/*.mlir
    install -D -m 644 -t "$1/share/doc/cgra-tv" README.md
    licences >"$1/share/doc/cgra-tv/copyright"
    cp -r --no-preserve=mode docs "$1/share/doc/cgra-tv"
    cp -r --no-preserve=mode examples "$1/share/cgra-tv"
    for file in bash:bash-completion/completions/cgra-tv zsh:zsh/vendor-completions/_cgra-tv \
        fish:fish/vendor_completions.d/cgra-tv.fish; do
        "$binaries/cgra-tv" completions "${file%%:*}" | install -D -m 644 /dev/stdin "$1/share/${file#*:}"
    done
    # Its options are those of mlir-opt, which bash-completion reads from --help.
    echo 'complete -F _longopt cgra-opt' >"$1/share/bash-completion/completions/cgra-opt"
}

deb() {
    local root=$work/root architecture depends
    architecture=$(dpkg --print-architecture)
    install_under "$root/usr"
    mkdir "$root/DEBIAN"
    depends=$(dependencies_of "$root"/usr/bin/* "$root"/usr/lib/cgra-tv/*)
    cat >"$root/DEBIAN/control" <<CONTROL
Package: cgra-tv
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-The cgra-tv maintainers} <${DEBEMAIL:-cgra-tv@example.invalid}>
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: $depends
Recommends: mlir-22-tools, yosys
Suggests: berkeley-abc, cvc5
Section: devel
Priority: optional
Description: CGRA compiler that proves each of its own steps
 Compiles MLIR to bitstreams for coarse-grained reconfigurable arrays, and
 proves each stage against the one before. A plugin for mlir-opt proves or
 refutes upstream MLIR's passes.
CONTROL
    name=cgra-tv_${version}_$architecture.deb
    dpkg-deb --root-owner-group -Zgzip --build "$root" "$work/$name" >/dev/null
}

# Every library but the C library's own comes along, and is found relative to the program.
tarball() {
    local folder root library package
    folder=cgra-tv-$version-$(uname -m)-linux
    root=$work/$folder
    install_under "$root"
    install -D -t "$root/llvm/bin" "$llvm/bin/mlir-opt" "$llvm/bin/mlir-runner"
    local runtime=("$llvm"/lib/libmlir_{c_,}runner_utils.so.22.1)
    local programs=("$binaries"/{cgra-tv,cgra-opt,libcgra_tv_plugin.so} "$llvm"/bin/mlir-{opt,runner})
    for library in "${runtime[@]}" $(libraries_of "${runtime[@]}" "${programs[@]}" | awk -F / '!seen[$NF]++'); do
        package=$(owner_of "$library")
        [ "$package" = libc6 ] && continue
        install -D -m 644 -t "$root/llvm/lib" "$library"
        install -D -m 644 "/usr/share/doc/$package/copyright" "$root/llvm/copyright/$package"
    done
    patchelf --set-rpath '$ORIGIN/../llvm/lib' "$root"/bin/*
    patchelf --set-rpath '$ORIGIN/../../llvm/lib' "$root"/lib/cgra-tv/*
    patchelf --set-rpath '$ORIGIN/../lib' "$root"/llvm/{bin,lib}/*
    name=$folder.tar.gz
    tar --sort=name --owner=0 --group=0 --numeric-owner -czf "$work/$name" -C "$work" "$folder"
}

case $kind in
deb | tarball) "$kind" ;;
*) echo "$0: deb or tarball, not $kind" >&2 && exit 2 ;;
esac
mv "$work/$name" "$output"
echo "$4/$name"
