#include "convert/resolve/runtime/runtimes.h"

#include <fnmatch.h>

static const struct runtime runtimes[] = {
	{.files = "libjvm.so",
	 .for_names = "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run "
		      "'jcmd PID Compiler.perfmap' before the capture ends",
	 .for_frame_pointers = "run java with -XX:+PreserveFramePointer",
	 .frame_pointer_option = "-XX:+PreserveFramePointer"},
	{.files = "libcoreclr.so", .for_names = "run it with DOTNET_PerfMapEnabled=1"},
	{.files = "@(node|nodejs|libnode.so*)", .for_names = "run node with --perf-basic-prof"},
};

const struct runtime *runtime_of(const struct pool *pool, const struct process *process)
{
	vector_for_each(mapping, &process->mappings) {
		if (pool->modules.items[mapping->id].key.kind != MODULE_BINARY)
			continue;
		for (size_t index = 0; index < ARRAY_LENGTH(runtimes); index++)
			if (!fnmatch(runtimes[index].files, pool_module_name(pool, mapping->id), FNM_EXTMATCH))
				return &runtimes[index];
	}
	return NULL;
}
