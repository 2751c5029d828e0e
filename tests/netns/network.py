"""Stand-ins for a network's services. The first argument chooses one."""

import fcntl
import os
import select
import socket
import struct
import sys


def listen(address, port, kind):
    server = socket.socket(type=kind)
    server.bind((address, port))
    if kind == socket.SOCK_STREAM:
        server.listen()
    print("ready", flush=True)
    return server


def resolver():
    """Every name is the lab's server, except that nothing answers at `half`'s IPv6 address."""
    server = listen("10.77.0.2", 53, socket.SOCK_DGRAM)
    while True:
        query, client = server.recvfrom(512)
        question = query[12 : query.index(0, 12) + 5]
        kind = question[-3]
        if kind == 28:
            text = "fd77::99" if b"half" in question else "fd77::2"
            address = socket.inet_pton(socket.AF_INET6, text)
        else:
            address = socket.inet_aton("10.77.0.2")
        header = query[:2] + struct.pack("!5H", 0x8180, 1, 1, 0, 0)
        record = struct.pack("!HHHIH", 0xC00C, kind, 1, 60, len(address)) + address
        server.sendto(header + question + record, client)


def stub():
    server, cache = listen("127.0.0.53", 53, socket.SOCK_DGRAM), {}
    while True:
        query, client = server.recvfrom(512)
        if query[2:] not in cache:
            with socket.socket(type=socket.SOCK_DGRAM) as upstream:
                upstream.sendto(query, ("10.77.0.2", 53))
                cache[query[2:]] = upstream.recv(512)[2:]
        server.sendto(query[:2] + cache[query[2:]], client)


def proxy():
    """Agrees to every target, and connects to none."""
    server = listen("10.77.0.2", 3128, socket.SOCK_STREAM)
    while True:
        with server.accept()[0] as client:
            client.recv(4096)
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            client.recv(4096)


def sink():
    """Closes each connection a while after its client has, as a distant server does."""
    server = listen("10.77.0.2", 82, socket.SOCK_STREAM)
    sockets, ended = [server], []
    while True:
        for ready in select.select(sockets, [], [])[0]:
            if ready is server:
                sockets.append(server.accept()[0])
            elif not ready.recv(4096):
                sockets.remove(ready)
                ready.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
                ended.append(ready)
        while len(ended) > 20:
            ended.pop(0).close()


def vpn(own, peer, inner):
    """Carries the packets of `tun0` over UDP."""
    tun = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tun, 0x400454CA, struct.pack("16sH22x", b"tun0", 0x1001))
    os.system(f"ip addr add {inner}/24 dev tun0 && ip link set tun0 up")
    wire = listen(own, 1194, socket.SOCK_DGRAM)
    while True:
        for ready in select.select([tun, wire], [], [])[0]:
            if ready is wire:
                os.write(tun, wire.recv(2048))
            else:
                wire.sendto(os.read(tun, 2048), (peer, 1194))


globals()[sys.argv[1]](*sys.argv[2:])
