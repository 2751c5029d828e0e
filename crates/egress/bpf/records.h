// What the hooks hand to the monitor. src/owners/records.rs reads the same layout.
#pragma once

enum kind { PROCESS = 1, PACKET = 2 };

struct header {
    __u32 kind;
    __u32 unused;
    // Records lost so far. Some kernels let no one without privileges look at a map.
    __u64 lost;
};

// All zero for no process.
struct identity {
    // Nanoseconds from boot.
    __u64 start;
    __u64 pid;
};

#define PATH_BYTES 512
#define NAME_BYTES 256
#define ARGUMENT_BYTES 3072

// Names from the last to the first, each ending in NUL. One may overhang PATH_BYTES.
struct names {
    __u32 length;
    __u32 is_whole;
    char text[PATH_BYTES + NAME_BYTES];
};

struct process {
    struct header header;
    struct identity identity;
    struct identity parent;
    __u64 program;
    __u32 namespace;
    __u32 inner_pid;
    __u32 uid;
    __u32 argument_length;
    __u64 leads_session;
    struct names executable;
    struct names directory;
    struct names cgroup;
    char arguments[ARGUMENT_BYTES];
};

// The first `captured` bytes of an IP packet follow.
struct packet {
    struct header header;
    struct identity owner;
    // CLOCK_MONOTONIC.
    __u64 time;
    __u32 length;
    __u32 captured;
    // This is the first that its owner sends to this destination.
    __u32 is_opening;
    __u32 interface;
    __u32 unused;
    // Unless 0, a NAT rule changed the destination: where its port is, and what was asked for.
    __u16 port_offset;
    __u16 port;
    __u8 peer[16];
};

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 16 << 20);
} records SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} losses SEC(".maps");

// `size` must be a constant.
static __always_inline void *reserve(enum kind kind, __u64 size) {
    __u32 first = 0;
    __u64 *lost = bpf_map_lookup_elem(&losses, &first);
    if (!lost)
        return NULL;
    struct header *header = bpf_ringbuf_reserve(&records, size, 0);
    if (header)
        *header = (struct header){.kind = kind, .lost = *lost};
    else
        __sync_fetch_and_add(lost, 1);
    return header;
}
