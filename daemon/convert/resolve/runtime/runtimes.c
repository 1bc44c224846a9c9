#include "convert/resolve/runtime/runtimes.h"

#include "convert/resolve/hotspot/note.h"

#include <fnmatch.h>

static const struct runtime runtimes[] = {
	{.name = "Java",
	 .files = "libjvm.so",
	 .for_names = "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run "
		      "'jcmd PID Compiler.perfmap' before the capture ends",
	 .for_frame_pointers = "run java with -XX:+PreserveFramePointer",
	 .frame_pointer_option = "-XX:+PreserveFramePointer"},
	{.name = ".NET", .files = "libcoreclr.so", .for_names = "run it with DOTNET_PerfMapEnabled=1"},
	{.name = "Node",
	 .files = "@(node|nodejs|libnode.so*)",
	 .for_names = "run node with --perf-basic-prof, and for the functions that it has not compiled also with "
		      "--interpreted-frames-native-stack"},
	{.name = "Ruby",
	 .files = "@(ruby*([0-9.])|libruby?(-*).so*)",
	 .for_names = "no option names interpreted methods, but Ruby 3.4 and later name those that they compile when "
		      "run with --yjit --yjit-perf=iseq",
	 .is_interpreter = true},
	{.name = "PHP",
	 .files = "@(php?(-fpm|-cgi)*([0-9.])|libphp*([0-9.]).so)",
	 .for_names = "no option names interpreted functions, but PHP 8 names those that it compiles when its JIT is "
		      "on and opcache.jit_debug=16 is set",
	 .is_interpreter = true},
};

/* A JVM that the capture has read needs no option. */
static const struct runtime described_jvm = {
	.name = "Java",
	.for_names = "the JVM had dropped that code when it was looked up, or first ran it just before its exit",
	.for_frame_pointers = "run java with -XX:+PreserveFramePointer",
	.frame_pointer_option = "-XX:+PreserveFramePointer"};

const struct runtime *runtime_of(const struct pool *pool, const struct process *process)
{
	if (hotspot_is_described((struct runtime_notes *)&process->notes))
		return &described_jvm;
	vector_for_each(mapping, &process->mappings) {
		if (pool->modules.items[mapping->id].key.kind != MODULE_BINARY)
			continue;
		for (size_t index = 0; index < ARRAY_LENGTH(runtimes); index++)
			if (!fnmatch(runtimes[index].files, pool_module_name(pool, mapping->id), FNM_EXTMATCH))
				return &runtimes[index];
	}
	return NULL;
}
