/* All of a session's programs, in one object. The loader takes those that its events need. */
#include "capture/tracer/bpf/disk.bpf.h"
#include "capture/tracer/bpf/probes.bpf.h"
#include "capture/tracer/bpf/samples.bpf.h"
#include "capture/tracer/bpf/syscalls.bpf.h"
#include "capture/tracer/bpf/tracepoints.bpf.h"
#include "capture/tracer/bpf/wait_sweeps.bpf.h"
#include "capture/tracer/bpf/wakes.bpf.h"

/* The kernel offers the helpers that read memory only to programs that declare this. */
char program_license[] SEC("license") = "GPL";
