#!/bin/busybox sh
# shellcheck shell=dash
# The emulated machine's only program. What it sends to 192.0.2.0/24 is discarded.
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /sys/fs/cgroup
ip link set lo up
ip address add 10.77.0.1/32 dev lo
ip route add 192.0.2.0/24 dev lo src 10.77.0.1

echo "Linux $(uname -r)"
SIGILO_HOME=/home sigilo watch --all --json -- sh -c '
    timeout 2 nslookup -type=a new.example 192.0.2.53
    timeout 2 wget -q http://192.0.2.9:8080/
    true' 2>&1 | cat
poweroff -f
