/* Names the file behind a descriptor, by the kernel's own table at the time of the call. So it does not matter how or
 * when the task came by the descriptor. */
#pragma once

#include "capture/tracer/bpf/kernel_words.bpf.h"

enum {
	PATH_STEPS_MAX = FILE_PATH_MAX / 2,
	STEPS_PER_ROUND = 4,
	NAME_SIZE_MAX = 256,
	SHORT_NAME_WORDS = 4,
	UNIX_ADDRESS_SIZE_MAX = 108,
	SOCKFS_MAGIC = 0x534f434b,
	AF_UNIX = 1,
	AF_INET = 2,
	AF_INET6 = 10,
};

struct files_struct {
	struct {
		int counter;
	} count;
	struct fdtable *fdt;
} RELOCATED;

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
} RELOCATED;

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
} RELOCATED;

struct inode {
	unsigned long i_ino;
} RELOCATED;

struct super_block {
	unsigned long s_magic;
} RELOCATED;

struct dentry {
	struct hlist_bl_node {
		void *pprev;
	} RELOCATED d_hash;
	struct dentry *d_parent;
	struct qstr {
		__u64 hash_len;
		const unsigned char *name;
	} RELOCATED d_name;
	struct super_block *d_sb;
} RELOCATED;

struct vfsmount {
	struct dentry *mnt_root;
} RELOCATED;

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
} RELOCATED;

struct socket {
	struct file *file;
	struct sock *sk;
} RELOCATED;

struct in6_addr {
	__u8 bytes[16];
};

struct sock_common {
	__u32 skc_daddr, skc_rcv_saddr;
	__u16 skc_dport, skc_num, skc_family;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
} RELOCATED;

struct sock {
	__u16 sk_type, sk_protocol;
	struct socket *sk_socket;
} RELOCATED;

struct unix_address {
	int len;
	struct sockaddr_un {
		__u16 sun_family;
	} name[];
} RELOCATED;

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
} RELOCATED;

struct path_writer {
	struct ring *ring;
	__u8 *out;
};

/* Returns the size with the NUL byte. */
static __always_inline long copy_name(__u8 *out, const struct dentry *dentry)
{
	const __u64 *name = (const __u64 *)KERNEL_MEMBER(dentry, d_name.name);
	__u64 length = READS_ARE_CHEAP ? KERNEL_MEMBER(dentry, d_name.hash_len) >> 32 : NAME_SIZE_MAX;

	OPAQUE(length);
	if (length >= SHORT_NAME_WORDS * sizeof(__u64))
		return bpf_probe_read_kernel_str(out, NAME_SIZE_MAX, name);
	for (int index = 0; index < SHORT_NAME_WORDS; index++)
		((__u64 *)out)[index] = kernel_word(name + index);
	out[length] = 0;
	return (long)length + 1;
}

/* Goes from a name to its folder, or from a mount's root to where it is mounted. */
static __always_inline long step_up(const struct path_writer *writer)
{
	volatile struct path_walk *walk = &writer->ring->path;
	const struct dentry *dentry = (const struct dentry *)walk->dentry;
	const struct mount *mount = (const struct mount *)walk->mount;

	if (walk->dentry == walk->mount_root) {
		const struct mount *parent = KERNEL_MEMBER(mount, mnt_parent);

		walk->has_ended = parent == mount;
		if (parent == mount)
			return 1;
		walk->dentry = (__u64)KERNEL_MEMBER(mount, mnt_mountpoint);
		walk->mount = (__u64)parent;
		walk->mount_root = (__u64)KERNEL_MEMBER(parent, mnt.mnt_root);
		return 0;
	}
	__u64 size = walk->size, parent = (__u64)KERNEL_MEMBER(dentry, d_parent);

	if (size >= FILE_PATH_MAX || parent == (__u64)dentry)
		return 1;
	long length = copy_name(writer->out + size, dentry);

	walk->size += length;
	walk->dentry = parent;
	return length <= 0;
}

/* A round of the loop costs as much as a step. */
static long take_steps(__u64 index, const struct path_writer *writer)
{
#pragma unroll
	for (int step = 0; step < STEPS_PER_ROUND; step++)
		if (step_up(writer))
			return 1;
	return 0;
}

static __always_inline void describe_path(struct ring *ring, struct path path, struct file_description *out)
{
	struct path_writer writer = {ring, (__u8 *)(out + 1)};

	ring->path = (struct path_walk){.dentry = (__u64)path.dentry,
					.mount = (__u64)path.mnt - bpf_core_field_offset(((struct mount *)0)->mnt),
					.mount_root = (__u64)KERNEL_MEMBER(path.mnt, mnt_root)};
	bpf_loop(PATH_STEPS_MAX / STEPS_PER_ROUND, take_steps, &writer, 0);
	if (!ring->path.has_ended || ring->path.size > FILE_PATH_MAX)
		return;
	out->kind = FILE_WITH_PATH;
	out->size = ring->path.size;
}

/* A client's socket has no address of its own, so it gets the server's. Returns the size of the address. */
static __always_inline __u64 describe_unix_socket(const struct unix_sock *own, struct socket_description *out)
{
	const struct unix_sock *peer = (const struct unix_sock *)BPF_CORE_READ(own, peer);
	const struct unix_address *address = BPF_CORE_READ(own, addr) ?: BPF_CORE_READ(peer, addr);
	__u64 size = BPF_CORE_READ(address, len) - sizeof(__u16);

	out->peer_inode = BPF_CORE_READ((const struct sock *)peer, sk_socket, file, f_inode, i_ino);
	OPAQUE(size);
	if (size > UNIX_ADDRESS_SIZE_MAX ||
	    bpf_probe_read_kernel(out + 1, size, (const __u8 *)&address->name + sizeof(__u16)))
		return 0;
	return size;
}

static __always_inline void describe_socket(const struct file *file, struct file_description *out)
{
	struct socket_description *socket = (struct socket_description *)(out + 1);
	const struct socket *owner = KERNEL_MEMBER(file, private_data);
	const struct sock *sock = KERNEL_MEMBER(owner, sk);
	const struct sock_common *common = (const struct sock_common *)sock;

	*socket = (struct socket_description){.family = BPF_CORE_READ(common, skc_family),
					      .type = BPF_CORE_READ(sock, sk_type),
					      .protocol = BPF_CORE_READ(sock, sk_protocol)};
	out->kind = FILE_SOCKET;
	out->size = sizeof(*socket);
	if (socket->family == AF_UNIX && bpf_core_type_exists(struct unix_sock))
		out->size += describe_unix_socket((const struct unix_sock *)sock, socket);
	if (socket->family != AF_INET && socket->family != AF_INET6)
		return;
	socket->local_port = __builtin_bswap16(BPF_CORE_READ(common, skc_num));
	socket->remote_port = BPF_CORE_READ(common, skc_dport);
	if (socket->family == AF_INET) {
		bpf_core_read(socket->local_address, sizeof(__u32), &common->skc_rcv_saddr);
		bpf_core_read(socket->remote_address, sizeof(__u32), &common->skc_daddr);
	} else if (bpf_core_field_exists(common->skc_v6_daddr)) {
		bpf_core_read(socket->local_address, sizeof(struct in6_addr), &common->skc_v6_rcv_saddr);
		bpf_core_read(socket->remote_address, sizeof(struct in6_addr), &common->skc_v6_daddr);
	}
}

static __always_inline void describe_pathless(const struct file *file, const struct dentry *dentry,
					      struct file_description *out)
{
	out->file_system = KERNEL_MEMBER(KERNEL_MEMBER(dentry, d_sb), s_magic);
	out->inode = KERNEL_MEMBER(KERNEL_MEMBER(file, f_inode), i_ino);
	if (out->file_system == SOCKFS_MAGIC) {
		describe_socket(file, out);
		return;
	}
	long length = copy_name((__u8 *)(out + 1), dentry);

	out->kind = FILE_WITHOUT_PATH;
	out->size = length > 0 ? length - 1 : 0;
}

static __always_inline const struct file *find_file(const struct task_struct *task, __u32 descriptor)
{
	const struct fdtable *table = task->files->fdt;

	return descriptor < table->max_fds ? (const struct file *)kernel_word(KERNEL_MEMBER(table, fd) + descriptor)
					   : NULL;
}

static __always_inline void describe_file(struct ring *ring, const struct task_struct *task, __u32 descriptor,
					  struct file_description *out)
{
	const struct file *file = find_file(task, descriptor);

	*out = (struct file_description){};
	if (!file)
		return;
	const __u64 *words = (const __u64 *)&file->f_path;
	struct path path = {(struct vfsmount *)kernel_word(words), (struct dentry *)kernel_word(words + 1)};
	bool has_parent = KERNEL_MEMBER(path.dentry, d_parent) != path.dentry;

	if (has_parent || KERNEL_MEMBER(path.mnt, mnt_root) == path.dentry) {
		out->is_deleted = has_parent && !KERNEL_MEMBER(path.dentry, d_hash.pprev);
		describe_path(ring, path, out);
	} else {
		describe_pathless(file, path.dentry, out);
	}
	/* Another thread may have closed it meanwhile, and the kernel may have used its memory for anyone's file. */
	if (task->files->count.counter > 1 && find_file(task, descriptor) != file)
		*out = (struct file_description){};
}

/* Appends to the payload of a system call's enter. It is a function of its own, with nothing but numbers for its
 * parameters, so that the verifier checks it only once. */
__noinline int write_file(__u32 ring_key, __u64 record_offset, __u32 descriptor)
{
	struct ring *ring = bpf_map_lookup_elem(&rings, &ring_key);

	if (!ring || record_offset > RING_SCRATCH_SIZE + settings.ring_size)
		return 0;
	struct event_record *record = (struct event_record *)(ring->data + record_offset);
	struct file_description *out = (struct file_description *)((__u8 *)(record + 1) + payload_size_of(record));

	describe_file(ring, bpf_get_current_task_btf(), descriptor, out);
	__u64 size = *(volatile __u16 *)&out->size & (2 * FILE_PATH_MAX - 1);

	*(__u64 *)((__u8 *)(out + 1) + size) = 0;
	record->payload_size += sizeof(*out) + PADDED(size);
	return 0;
}
