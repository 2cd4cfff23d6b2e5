#!/bin/sh
# Installs what is missing of the Debian packages that are named.
set -eu

missing=
for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -z "$missing" ] && exit 0

as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
echo "Installing$missing"
$as_root apt-get update -qq

mirror_of() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $1" | head -n 1
}

# Debian 12 has LLVM 22 only in its security suite, which a root from debootstrap lacks. It is added for this run alone.
mirror=$(mirror_of bookworm)
set --
if [ -n "$mirror" ] && [ -z "$(mirror_of bookworm-security)" ]; then
    list=$(mktemp --suffix .list)
    trap 'rm -f "$list"' EXIT
    [ ! -f /etc/apt/sources.list ] || cat /etc/apt/sources.list >"$list"
    printf '\ndeb %s-security bookworm-security main\n' "${mirror%/}" >>"$list"
    set -- -o "Dir::Etc::SourceList=$list"
    $as_root apt-get "$@" update -qq
fi
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get "$@" install -y -qq --no-install-recommends $missing
