#!/usr/bin/env bash
# Usage: boot.sh BINARY KERNEL... Runs `sigilo watch` on each kernel, in an emulated machine with no network.
# An older verifier refuses eBPF programs that this machine's own kernel takes.
set -euo pipefail
[ $# -ge 2 ] || { echo "usage: $0 BINARY KERNEL..." >&2; exit 2; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

mkdir -p "$root"/{bin,dev,proc,sys,tmp}
install "$(dirname "$0")/init.sh" "$root/init"
install -s "$1" "$root/bin/sigilo"
install "$(command -v busybox)" "$root/bin/busybox"
{ ldd "$root"/bin/* || true; } | grep -oP '\s\K/\S+' | sort -u | xargs cp --parents -L -t "$root"
(cd "$root" && find . | busybox cpio -o -H newc >"$work/initramfs" 2>/dev/null)

for kernel in "${@:2}"; do
    timeout 300 qemu-system-x86_64 -accel tcg -cpu max -m 1024 -nic none -display none -no-reboot \
        -serial "file:$work/console" -kernel "$kernel" -initrd "$work/initramfs" -append 'console=ttyS0 quiet panic=-1'
    for line in '"type":"lookup".*"host":"new.example"' '"type":"connection".*"port":8080.*"ebpf"'; do
        grep -qE "$line" "$work/console" || { cat "$work/console"; echo "$kernel: no line has $line"; exit 1; } >&2
    done
    echo "$(grep -o 'Linux [0-9][^[:space:]]*' "$work/console"): ok"
done
