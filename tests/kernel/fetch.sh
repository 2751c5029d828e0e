#!/usr/bin/env bash
# Puts this Debian release's own kernel in target/kernel/vmlinuz, without installing it.
set -euo pipefail
cd "$(dirname "$0")/../.."
[ ! -f target/kernel/vmlinuz ] || exit 0
mkdir -p target/kernel
cd target/kernel

image=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends:/ { print $2 }')
[ -n "$image" ] || { echo "apt knows no kernel: this needs Debian on x86-64, after apt-get update." >&2; exit 2; }
apt-get download -qq "$image"
dpkg-deb --fsys-tarfile "$image"_*.deb | tar -xO --wildcards './boot/vmlinuz-*' >unfinished
mv unfinished vmlinuz
rm ./*.deb
