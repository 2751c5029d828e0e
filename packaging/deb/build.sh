#!/usr/bin/env bash
# Usage: build.sh BINARY DIR. Packs a built `sigilo` as a .deb in DIR, and prints its path.
set -euo pipefail
umask 022
[ $# = 2 ] || { echo "usage: $0 BINARY DIR" >&2; exit 2; }
mkdir -p "$2"
binary=$(realpath -e "$1")
out=$(realpath "$2")
cd "$(dirname "$0")/../.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/sigilo
share=$root/usr/share
doc=$share/doc/sigilo
systemd=$root/usr/lib/systemd

# No configuration of the builder's own has a say.
sigilo() { "$binary" --config packaging/sigilo.toml "$@"; }
# Writes stdin to a file, making its directory.
put() { mkdir -p "$(dirname "$1")" && cat >"$1"; }

# To dpkg, `~` is what marks a pre-release.
version=$(sigilo --version | cut -d' ' -f2 | tr - '~')
architecture=$(dpkg --print-architecture)
maintainer="${DEBFULLNAME:-The Sigilo maintainers} <${DEBEMAIL:-maintainers@sigilo.invalid}>"
# The same commit and binary give the same bytes.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

install -D "$binary" "$root/usr/bin/sigilo"
strip --remove-section=.comment --remove-section=.note "$root/usr/bin/sigilo"
put "$root/etc/sigilo/sigilo.toml" <packaging/sigilo.toml

install -D -m 644 -t "$systemd/system" packaging/systemd/*.service
install -D -m 644 -t "$systemd/user" packaging/systemd/user/*
# By its bare name, systemd would prefer an old copy in /usr/local/bin.
sed -i 's,^ExecStart=sigilo,ExecStart=/usr/bin/sigilo,' "$systemd"/{system,user}/*.service
put "$systemd/system-preset/90-sigilo.preset" <packaging/systemd/sigilo.preset
put "$systemd/user-preset/90-sigilo.preset" <packaging/systemd/sigilo.preset
put "$root/usr/lib/sysusers.d/sigilo.conf" <packaging/systemd/sigilo.sysusers
put "$root/usr/lib/tmpfiles.d/sigilo.conf" <packaging/systemd/sigilo.tmpfiles

sigilo man --out "$share/man/man1"
sigilo completions bash | put "$share/bash-completion/completions/sigilo"
sigilo completions zsh | put "$share/zsh/vendor-completions/_sigilo"
sigilo completions fish | put "$share/fish/vendor_completions.d/sigilo.fish"

install -D -m 644 -t "$doc" ./*.md
install -D -m 644 -t "$doc/docs" docs/*.md
python3 -B packaging/deb/copyright.py >"$doc/copyright"
printf 'sigilo (%s) unstable; urgency=medium\n\n  * Build of Sigilo %s.\n\n -- %s  %s\n' \
    "$version" "$version" "$maintainer" "$(date -uR -d "@$SOURCE_DATE_EPOCH")" >"$doc/changelog"
gzip -9n "$doc/changelog" "$share"/man/man1/*

sums=$(cd "$root" && find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum)
size=$(du -sk --apparent-size "$root" | cut -f1)
install -D -t "$root/DEBIAN" packaging/deb/{postinst,prerm,postrm}
echo "$sums" >"$root/DEBIAN/md5sums"
echo /etc/sigilo/sigilo.toml >"$root/DEBIAN/conffiles"
# dpkg-shlibdeps works only in what looks like a source package.
echo 'Source: sigilo' >"$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps -O "$root/usr/bin/sigilo")
control=$(<packaging/deb/control)
control=${control/@VERSION@/"$version"}
control=${control/@ARCHITECTURE@/"$architecture"}
control=${control/@MAINTAINER@/"$maintainer"}
control=${control/@SIZE@/"$size"}
echo "${control/@LIBRARIES@/"${libraries#shlibs:Depends=}"}" >"$root/DEBIAN/control"

deb=$out/sigilo_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zxz --build "$root" "$deb" >/dev/null
echo "$deb"
