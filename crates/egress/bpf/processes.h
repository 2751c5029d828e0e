// Describes the calling process and its ancestors, while they are certain to exist.
#pragma once

#define MOST_ANCESTORS 32
#define MOST_NAMES 32
#define MOST_PID_LEVELS 8

// Set by the loader. A cgroup of 0 is the whole machine.
const volatile __u64 watched_cgroup = 0;
const volatile __u32 monitor_namespace = 0;

// A process is described again when any of this changes.
struct described {
    __u64 program;
    __u64 cgroup;
    __u32 uid;
    __u32 has_arguments;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 16384);
    __type(key, struct identity);
    __type(value, struct described);
} described SEC(".maps");

static __always_inline struct upid *number_at(struct pid *pid, __u64 level) {
    __u64 first = bpf_core_field_offset(struct pid, numbers);
    return (void *)pid + first + level * bpf_core_type_size(struct upid);
}

static __always_inline struct cgroup *parent_of(struct cgroup *cgroup) {
    return BPF_CORE_READ(cgroup, self.parent, cgroup);
}

// Functions that are not static are verified once, and not at each call. They take only numbers.
__noinline int is_watched(__u64 address) {
    struct task_struct *task = (void *)address;
    if (!watched_cgroup)
        return 1;
    struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
    for (int depth = 0; cgroup && depth < MOST_NAMES; depth++) {
        if (BPF_CORE_READ(cgroup, kn, id) == watched_cgroup)
            return 1;
        cgroup = parent_of(cgroup);
    }
    return 0;
}

// 0 if the monitor's pid namespace does not hold it.
__noinline int visible_pid(__u64 address) {
    struct task_struct *task = (void *)address;
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u32 deepest = BPF_CORE_READ(pid, level);
    for (__u32 level = 0; level <= deepest && level < MOST_PID_LEVELS; level++) {
        struct upid *number = number_at(pid, level);
        if (BPF_CORE_READ(number, ns, ns.inum) == monitor_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline struct identity identify(struct task_struct *task) {
    __u32 pid = visible_pid((__u64)task);
    return (struct identity){.start = pid ? BPF_CORE_READ(task, start_boottime) : 0, .pid = pid};
}

static __always_inline int add_name(struct names *names, const void *name) {
    // Read from the record each time, or the verifier would follow every possible sum.
    __u64 length = *(volatile __u32 *)&names->length;
    if (length >= PATH_BYTES)
        return 0;
    long added = bpf_probe_read_kernel_str(names->text + length, NAME_BYTES, name);
    if (added <= 0)
        return 0;
    names->length = length + added;
    return 1;
}

static __always_inline void name_path(struct names *names, struct vfsmount *under,
                                      struct dentry *entry) {
    __u64 offset = bpf_core_field_offset(struct mount, mnt);
    struct mount *mount = (void *)under - offset;
    names->length = names->is_whole = 0;
    for (int step = 0; entry && step < MOST_NAMES; step++) {
        if (entry == BPF_CORE_READ(mount, mnt.mnt_root)) {
            struct mount *above = BPF_CORE_READ(mount, mnt_parent);
            if (above == mount) {
                names->is_whole = 1;
                return;
            }
            entry = BPF_CORE_READ(mount, mnt_mountpoint);
            mount = above;
            continue;
        }
        struct dentry *folder = BPF_CORE_READ(entry, d_parent);
        if (!add_name(names, BPF_CORE_READ(entry, d_name.name)) || folder == entry)
            return;
        entry = folder;
    }
}

static __always_inline void name_cgroup(struct names *names, struct cgroup *cgroup) {
    names->length = names->is_whole = 0;
    for (int depth = 0; depth < MOST_NAMES; depth++) {
        struct cgroup *parent = parent_of(cgroup);
        names->is_whole = !parent;
        if (!parent || !add_name(names, BPF_CORE_READ(cgroup, kn, name)))
            return;
        cgroup = parent;
    }
}

// Only the calling process's memory can be read.
static __always_inline __u32 read_arguments(struct process *record, struct mm_struct *memory) {
    unsigned long start = BPF_CORE_READ(memory, arg_start);
    __u64 length = BPF_CORE_READ(memory, arg_end) - start;
    if (length > ARGUMENT_BYTES)
        length = ARGUMENT_BYTES;
    return bpf_probe_read_user(record->arguments, length, (void *)start) ? 0 : length;
}

// Returns whether the process is one that the monitor may know of.
__noinline int describe(__u64 address, __u32 is_caller) {
    struct task_struct *task = (void *)address;
    struct identity identity = identify(task);
    if (!identity.pid || !is_watched(address))
        return 0;
    struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
    struct described now = {
        .program = BPF_CORE_READ(task, self_exec_id),
        .cgroup = (__u64)cgroup,
        .uid = BPF_CORE_READ(task, real_cred, uid.val),
        .has_arguments = is_caller,
    };
    struct described *last = bpf_map_lookup_elem(&described, &identity);
    if (last && last->program == now.program && last->cgroup == now.cgroup &&
        last->uid == now.uid && last->has_arguments >= is_caller)
        return 1;

    struct process *record = reserve(PROCESS, sizeof *record);
    if (!record)
        return 1;
    record->identity = identity;
    record->parent = (struct identity){};
    struct task_struct *parent = BPF_CORE_READ(task, real_parent, group_leader);
    if (is_watched((__u64)parent))
        record->parent = identify(parent);
    record->program = now.program;
    record->uid = now.uid;
    record->leads_session = BPF_CORE_READ(task, signal, leader);

    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    struct upid *inner = number_at(pid, BPF_CORE_READ(pid, level));
    record->namespace = BPF_CORE_READ(inner, ns, ns.inum);
    record->inner_pid = BPF_CORE_READ(inner, nr);

    // The first thread may have ended, and has no memory then.
    struct task_struct *thread = is_caller ? (void *)bpf_get_current_task() : task;
    struct mm_struct *memory = BPF_CORE_READ(thread, mm);
    record->argument_length = is_caller ? read_arguments(record, memory) : 0;
    struct file *file = BPF_CORE_READ(memory, exe_file);
    name_path(&record->executable, BPF_CORE_READ(file, f_path.mnt),
              BPF_CORE_READ(file, f_path.dentry));
    struct fs_struct *files = BPF_CORE_READ(thread, fs);
    name_path(&record->directory, BPF_CORE_READ(files, pwd.mnt), BPF_CORE_READ(files, pwd.dentry));
    name_cgroup(&record->cgroup, cgroup);
    // An ancestor's arguments are read from /proc, which cannot wait.
    bpf_ringbuf_submit(record, is_caller ? BPF_RB_NO_WAKEUP : BPF_RB_FORCE_WAKEUP);
    bpf_map_update_elem(&described, &identity, &now, BPF_ANY);
    return 1;
}

static __always_inline void describe_lineage(struct task_struct *task) {
    if (!describe((__u64)task, 1))
        return;
    for (int depth = 0; depth < MOST_ANCESTORS; depth++) {
        task = BPF_CORE_READ(task, real_parent, group_leader);
        if (!describe((__u64)task, 0))
            return;
    }
}
