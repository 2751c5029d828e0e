// cgroup hooks that report what a cgroup's sockets send, and which process each belongs to.
// They allow everything. After a change, run scripts/bpf.sh to build hooks.o again.

#include <linux/bpf.h>
#include <linux/in.h>
#include <linux/in6.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "kernel.h"
#include "records.h"
#include "processes.h"
#include "packets.h"

#define ALLOW 1
#define SOCK_RAW 3
#define DNS_PORT 53
#define DOCKER_RESOLVER 0x7f00000b
#define FIRST_CLIENT_PORT 32768
// How much is copied whole at the start of a flow, and again after each greeting.
#define TCP_OPENING (65 << 10)
#define UDP_OPENING (16 << 10)
// The monitor takes a UDP port that has been quiet for a second to be free for another socket.
#define UDP_REMINDER_NS 500000000

struct socket {
    struct identity owner;
    __u64 program;
    __u32 is_server;
    // The port that the last datagram was addressed to, if one ever had an address of its own.
    __u32 addressed_port;
};

// An accepted socket starts with a copy of its listener's.
struct {
    __uint(type, BPF_MAP_TYPE_SK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC | BPF_F_CLONE);
    __type(key, int);
    __type(value, struct socket);
} sockets SEC(".maps");

struct flow {
    // Who the monitor was last told sends on it, and when.
    struct identity owner;
    __u64 announced;
    __u32 bytes_to_copy;
    __u32 is_server;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 65536);
    __type(key, struct flow_key);
    __type(value, struct flow);
} flows SEC(".maps");

static __always_inline int is_same(const struct identity *one, const struct identity *other) {
    return one->pid == other->pid && one->start == other->start;
}

// Runs in the process that connects or sends, which the packet hooks need not.
static __always_inline int claim(struct bpf_sock *sk, __u32 addressed_port) {
    struct socket *socket = bpf_sk_storage_get(&sockets, sk, 0, BPF_SK_STORAGE_GET_F_CREATE);
    if (!socket)
        return ALLOW;
    struct task_struct *thread = (void *)bpf_get_current_task();
    struct task_struct *task = BPF_CORE_READ(thread, group_leader);
    struct socket now = {.owner = identify(task), .program = BPF_CORE_READ(task, self_exec_id)};
    if (!is_same(&socket->owner, &now.owner) || socket->program != now.program)
        describe_lineage(task);
    now.addressed_port = addressed_port ?: socket->addressed_port;
    *socket = now;
    return ALLOW;
}

// No hook runs when a raw or a ping socket sends, so such a socket is its maker's.
SEC("cgroup/sock_create")
int created(struct bpf_sock *sk) {
    return sk->type == SOCK_RAW || is_icmp(sk->protocol) ? claim(sk, 0) : ALLOW;
}

SEC("cgroup/connect4")
int connect4(struct bpf_sock_addr *call) {
    return claim(call->sk, 0);
}

SEC("cgroup/connect6")
int connect6(struct bpf_sock_addr *call) {
    return claim(call->sk, 0);
}

SEC("cgroup/sendmsg4")
int sendmsg4(struct bpf_sock_addr *call) {
    return claim(call->sk, bpf_ntohs(call->user_port));
}

SEC("cgroup/sendmsg6")
int sendmsg6(struct bpf_sock_addr *call) {
    return claim(call->sk, bpf_ntohs(call->user_port));
}

static __always_inline struct bpf_sock *socket_of(struct __sk_buff *skb) {
    struct bpf_sock *sk = skb->sk;
    return sk ? bpf_sk_fullsock(sk) : NULL;
}

static __always_inline __u32 opening_of(const struct flow_key *key) {
    return key->protocol == IPPROTO_TCP ? TCP_OPENING : UDP_OPENING;
}

static __always_inline struct flow *begin(const struct flow_key *key, int is_server) {
    struct flow flow = {.bytes_to_copy = opening_of(key), .is_server = is_server};
    bpf_map_update_elem(&flows, key, &flow, BPF_ANY);
    return bpf_map_lookup_elem(&flows, key);
}

SEC("cgroup_skb/egress")
int sent(struct __sk_buff *skb) {
    struct headers headers = {};
    struct bpf_sock *sk = socket_of(skb);
    if (!sk || !read_headers(skb, 1, &headers))
        return ALLOW;
    __u32 payload = headers.payload;
    int is_tcp = headers.key.protocol == IPPROTO_TCP;
    if (is_tcp && !payload && !(headers.flags & (TCP_SYN | TCP_FIN | TCP_RST)))
        return ALLOW;
    struct socket *socket = bpf_sk_storage_get(&sockets, sk, 0, 0);
    if (socket && socket->is_server)
        return ALLOW;
    __u32 addressed_port = socket ? socket->addressed_port : 0;
    if (sk->dst_port && !addressed_port && sk->type != SOCK_RAW && !is_icmp(sk->protocol)) {
        ask_socket_for_peer(sk, &headers);
    } else if (addressed_port == DNS_PORT && headers.key.port != DNS_PORT && headers.is_ipv4 &&
               headers.key.peer[0] == bpf_htonl(DOCKER_RESOLVER)) {
        headers.key.port = DNS_PORT;
        headers.is_translated = 1;
    }
    struct flow *flow = bpf_map_lookup_elem(&flows, &headers.key);
    // With no flow and no data, this only ends a connection that the monitor knows nothing of.
    if (!flow && is_tcp && !payload && !(headers.flags & TCP_SYN)) {
        copy(skb, &headers, headers.length, NULL);
        return ALLOW;
    }
    if (!flow || headers.flags & TCP_SYN)
        flow = begin(&headers.key, 0);
    if (flow && flow->is_server)
        return ALLOW;

    struct identity owner = socket ? socket->owner : (struct identity){};
    int is_whole = 1, is_opening = 1;
    if (flow) {
        enum content content = classify(skb, &headers);
        if (content != UNKNOWN)
            flow->bytes_to_copy = content == GREETING ? opening_of(&headers.key) : 0;
        is_whole = flow->bytes_to_copy || headers.key.port == DNS_PORT;
        flow->bytes_to_copy -= payload < flow->bytes_to_copy ? payload : flow->bytes_to_copy;
        // A lookup is no flow to the monitor, so each one names its owner.
        is_opening = !flow->announced || !is_same(&flow->owner, &owner) ||
                     (!is_tcp && (headers.key.port == DNS_PORT ||
                                  bpf_ktime_get_ns() - flow->announced > UDP_REMINDER_NS));
    }
    if (copy(skb, &headers, headers.length + (is_whole ? payload : 0),
             is_opening ? &owner : NULL) &&
        flow && is_opening) {
        flow->owner = owner;
        flow->announced = bpf_ktime_get_ns();
    }
    return ALLOW;
}

// Of what arrives, the monitor needs DNS answers and the ends of connections.
SEC("cgroup_skb/ingress")
int received(struct __sk_buff *skb) {
    struct headers headers = {};
    struct bpf_sock *sk = socket_of(skb);
    if (!sk || !read_headers(skb, 0, &headers))
        return ALLOW;
    if (sk->state == BPF_TCP_LISTEN) {
        struct socket *listener = bpf_sk_storage_get(&sockets, sk, 0, BPF_SK_STORAGE_GET_F_CREATE);
        if (listener)
            listener->is_server = 1;
        return ALLOW;
    }
    int is_dns = headers.key.port == DNS_PORT;
    int is_tcp = headers.key.protocol == IPPROTO_TCP;
    if (is_tcp && !is_dns && !(headers.flags & (TCP_SYN | TCP_FIN | TCP_RST)))
        return ALLOW;
    struct flow *flow = bpf_map_lookup_elem(&flows, &headers.key);
    if (!flow && !is_tcp && !is_dns && !sk->dst_port && sk->src_port < FIRST_CLIENT_PORT)
        begin(&headers.key, 1);
    if (flow && (is_tcp || is_dns))
        copy(skb, &headers, headers.length + (is_dns ? headers.payload : 0), NULL);
    return ALLOW;
}

// The kernel lends its memory-reading helpers only to programs that allow the GPL.
char LICENSE[] SEC("license") = "Dual MIT/GPL";
