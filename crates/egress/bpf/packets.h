// Reads a packet's headers, and copies as much of it as could hold a name.
#pragma once

#define TCP_FIN 0x01
#define TCP_SYN 0x02
#define TCP_RST 0x04
#define TCP_ACK 0x10
#define ECHO_REQUEST 8
#define ECHO_REQUEST_V6 128
#define MOST_EXTENSIONS 4

// An unconnected UDP socket has a flow for each peer.
struct flow_key {
    __u64 socket;
    __u32 peer[4];
    __u32 port;
    __u32 protocol;
};

struct headers {
    struct flow_key key;
    // Where the payload begins.
    __u32 length;
    __u32 payload;
    __u16 port_offset;
    __u8 flags;
    __u8 is_ipv4;
    __u8 is_translated;
};

static __always_inline int is_icmp(__u32 protocol) {
    return protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6;
}

// Returns whether it is TCP, UDP or a ping going out. The hooks never see a datagram's fragments.
static __always_inline int read_headers(struct __sk_buff *skb, int is_sent, struct headers *read) {
    __u8 bytes[14], protocol;
    __u32 at;
    if (bpf_skb_load_bytes(skb, 0, bytes, sizeof bytes))
        return 0;
    if (bytes[0] >> 4 == 4) {
        read->is_ipv4 = 1;
        protocol = bytes[9];
        at = (bytes[0] & 15) * 4;
        bpf_skb_load_bytes(skb, is_sent ? 16 : 12, read->key.peer, 4);
    } else {
        protocol = bytes[6];
        at = 40;
        bpf_skb_load_bytes(skb, is_sent ? 24 : 8, read->key.peer, 16);
        for (int count = 0; count < MOST_EXTENSIONS; count++) {
            if (protocol != IPPROTO_HOPOPTS && protocol != IPPROTO_ROUTING &&
                protocol != IPPROTO_DSTOPTS)
                break;
            if (bpf_skb_load_bytes(skb, at, bytes, 2))
                return 0;
            protocol = bytes[0];
            at += (bytes[1] + 1) * 8;
        }
    }
    if (protocol == IPPROTO_TCP && !bpf_skb_load_bytes(skb, at, bytes, 14)) {
        read->length = at + (bytes[12] >> 4) * 4;
        read->flags = bytes[13];
    } else if (protocol == IPPROTO_UDP && !bpf_skb_load_bytes(skb, at, bytes, 8)) {
        read->length = at + 8;
    } else if (is_icmp(protocol) && is_sent && !bpf_skb_load_bytes(skb, at, bytes, 8) &&
               bytes[0] == (protocol == IPPROTO_ICMP ? ECHO_REQUEST : ECHO_REQUEST_V6)) {
        read->length = at + 8;
        // A ping has no ports.
        bytes[2] = bytes[3] = 0;
    } else {
        return 0;
    }
    read->key.socket = bpf_get_socket_cookie(skb);
    read->key.port = is_sent ? bytes[2] << 8 | bytes[3] : bytes[0] << 8 | bytes[1];
    read->key.protocol = protocol;
    read->port_offset = at + 2;
    read->payload = skb->len - read->length;
    return read->length <= skb->len;
}

// The hook comes after NAT rules, such as those of a transparent proxy or of Docker's resolver.
static __always_inline void ask_socket_for_peer(struct bpf_sock *sk, struct headers *sent) {
    __u32 peer[4] = {}, port = bpf_ntohs(sk->dst_port);
    // Read apart, since the verifier allows no computed address of a socket's field.
    __u32 ipv4 = *(volatile __u32 *)&sk->dst_ip4;
#pragma unroll
    for (int word = 0; word < 4; word++) {
        __u32 ipv6 = *(volatile __u32 *)&sk->dst_ip6[word];
        peer[word] = !sent->is_ipv4 ? ipv6 : word == 0 ? ipv4 : 0;
        sent->is_translated |= peer[word] != sent->key.peer[word];
        sent->key.peer[word] = peer[word];
    }
    sent->is_translated |= port != sent->key.port;
    sent->key.port = port;
}

enum content {
    UNKNOWN,
    // A TLS or QUIC hello, or an HTTP request.
    GREETING,
    // TLS records that follow the hello.
    ENCRYPTED,
};

static __always_inline enum content classify(struct __sk_buff *skb, const struct headers *headers) {
    __u8 first[10];
    if (bpf_skb_load_bytes(skb, headers->length, first, sizeof first))
        return UNKNOWN;
    if (headers->key.protocol == IPPROTO_UDP) {
        __u32 version = (__u32)first[1] << 24 | first[2] << 16 | first[3] << 8 | first[4];
        return first[0] & 0x80 && (version == 1 || version == 0x6b3343cf) ? GREETING : UNKNOWN;
    }
    if (first[0] == 22 && first[1] == 3 && first[5] == 1)
        return GREETING;
    if (first[0] == 23 && first[1] == 3 && first[2] == 3)
        return ENCRYPTED;
#pragma unroll
    for (__u32 at = 0; at < sizeof first; at++) {
        if (first[at] < 'A' || first[at] > 'Z')
            return at >= 3 && first[at] == ' ' ? GREETING : UNKNOWN;
    }
    return UNKNOWN;
}

static __always_inline int copy_into(struct __sk_buff *skb, const struct headers *headers,
                                     __u64 captured, __u64 room, const struct identity *opener) {
    struct packet *record = reserve(PACKET, sizeof *record + room);
    if (!record)
        return 0;
    // An older verifier does not learn from `!= 0` that a length is at least 1, so the
    // last byte's offset is what is bounded. The barriers keep the compiler from undoing that.
    __u64 last = (captured < room ? captured : room) - 1;
    asm volatile("" : "+r"(last));
    captured = 0;
    if (last < room) {
        asm volatile("" : "+r"(last));
        if (!bpf_skb_load_bytes(skb, 0, record + 1, last + 1))
            captured = last + 1;
    }
    record->owner = opener ? *opener : (struct identity){};
    record->is_opening = opener != NULL;
    record->port_offset = headers->is_translated ? headers->port_offset : 0;
    record->port = headers->key.port;
    __builtin_memcpy(record->peer, headers->key.peer, sizeof record->peer);
    record->interface = skb->ifindex;
    record->time = bpf_ktime_get_ns();
    record->length = skb->len;
    record->captured = captured;
    // The monitor reads on a timer, and is woken only when the buffer begins to fill.
    int is_filling = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > 1 << 20;
    bpf_ringbuf_submit(record, is_filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
    return 1;
}

// Returns whether there was room. `opener` is given with the first packet that a process sends.
static __always_inline int copy(struct __sk_buff *skb, const struct headers *headers,
                                __u64 captured, const struct identity *opener) {
    if (captured <= 96)
        return copy_into(skb, headers, captured, 96, opener);
    if (captured <= 640)
        return copy_into(skb, headers, captured, 640, opener);
    if (captured <= 2560)
        return copy_into(skb, headers, captured, 2560, opener);
    if (captured <= 16384)
        return copy_into(skb, headers, captured, 16384, opener);
    return copy_into(skb, headers, captured, 65536, opener);
}
