/* All of a session's programs, in one object. The loader takes those that its events need. */
#include "capture/bpf/probes.bpf.h"
#include "capture/bpf/syscalls.bpf.h"
#include "capture/bpf/tracepoints.bpf.h"
#include "capture/bpf/waits.bpf.h"

/* The kernel offers the helpers that read memory only to programs that declare this. */
char program_license[] SEC("license") = "GPL";
