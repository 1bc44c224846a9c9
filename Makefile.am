# Everything is built from this one file. The programs lie side by side in the build folder, where they find each other.

WARNINGS = -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/daemon $(BASE_CFLAGS) $(SPOOL_CFLAGS) $(DAEMON_CFLAGS) $(CONVERTER_CFLAGS) $(CTF_CFLAGS) \
	$(SECCOMP_CFLAGS) $(AGENT_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -fstack-protector-strong $(WARNINGS) $(TUNING) $(SANITIZERS)
ARFLAGS = cr
AM_LDFLAGS = -Wl,--as-needed,-z,relro,-z,now

bin_PROGRAMS = tracectl
sbin_PROGRAMS = tracectld
pkglibexec_PROGRAMS = tracectl-convert
noinst_LIBRARIES = libbase.a libspool.a libconvert.a libclient.a libdaemon.a

BASE = libbase.a $(BASE_LIBS) -lunistring
SPOOL = libspool.a $(SPOOL_LIBS) $(BASE)
CONVERT = libconvert.a $(CONVERTER_LIBS) $(CTF_LIBS) -liberty -lm $(SPOOL)
CLIENT = libclient.a $(BASE)
DAEMON = libdaemon.a $(DAEMON_LIBS) $(SPOOL)

tracectl_LDADD = $(CLIENT)
tracectld_LDADD = $(DAEMON)
tracectl_convert_LDADD = $(SECCOMP_LIBS) $(CONVERT)

libbase_a_SOURCES = \
	daemon/base/clock.h \
	daemon/base/cursor.h \
	daemon/base/error.c daemon/base/error.h \
	daemon/base/file.c daemon/base/file.h \
	daemon/base/intern.c daemon/base/intern.h \
	daemon/base/json.h \
	daemon/base/log.c daemon/base/log.h \
	daemon/base/memory.c daemon/base/memory.h \
	daemon/base/options.c daemon/base/options.h \
	daemon/base/processor/arm64.h \
	daemon/base/processor/processor.h \
	daemon/base/processor/x86_64.h \
	daemon/base/quantity.c daemon/base/quantity.h \
	daemon/base/range_map.c daemon/base/range_map.h \
	daemon/base/spelling.c daemon/base/spelling.h \
	daemon/base/text.c daemon/base/text.h \
	daemon/base/timeline.c daemon/base/timeline.h \
	daemon/base/user.c daemon/base/user.h \
	daemon/base/varint.h \
	daemon/base/vector.h \
	daemon/expression/expression.c daemon/expression/expression.h \
	daemon/expression/names.c daemon/expression/names.h \
	daemon/protocol/channel.c daemon/protocol/channel.h \
	daemon/protocol/config_files.c daemon/protocol/config_files.h \
	daemon/protocol/endpoint.c daemon/protocol/endpoint.h \
	daemon/protocol/option_values.c daemon/protocol/option_values.h \
	daemon/protocol/start_parameters.c daemon/protocol/start_parameters.h \
	daemon/tracepoint/format.c daemon/tracepoint/format.h

libspool_a_SOURCES = \
	daemon/spool/allowance.c daemon/spool/allowance.h \
	daemon/spool/archive.c daemon/spool/archive.h \
	daemon/spool/excerpt.c daemon/spool/excerpt.h \
	daemon/spool/file_index.c daemon/spool/file_index.h \
	daemon/spool/inventory.c daemon/spool/inventory.h \
	daemon/spool/manifest.c daemon/spool/manifest.h \
	daemon/spool/outages.c daemon/spool/outages.h \
	daemon/spool/packing.c daemon/spool/packing.h \
	daemon/spool/record.h \
	daemon/spool/segment.c daemon/spool/segment.h \
	daemon/spool/snapshot.c daemon/spool/snapshot.h \
	daemon/spool/store.c daemon/spool/store.h \
	daemon/spool/summary.c daemon/spool/summary.h \
	daemon/spool/tally.c daemon/spool/tally.h \
	daemon/spool/trimming.c daemon/spool/trimming.h \
	daemon/spool/writer.c daemon/spool/writer.h

libconvert_a_SOURCES = \
	daemon/convert/analyze/calls.c daemon/convert/analyze/calls.h \
	daemon/convert/analyze/condition.c daemon/convert/analyze/condition.h \
	daemon/convert/analyze/difference.c daemon/convert/analyze/difference.h \
	daemon/convert/analyze/findings.c daemon/convert/analyze/findings.h \
	daemon/convert/analyze/futex_calls.c daemon/convert/analyze/futex_calls.h \
	daemon/convert/analyze/grouping.c daemon/convert/analyze/grouping.h \
	daemon/convert/analyze/lock_waits.c daemon/convert/analyze/lock_waits.h \
	daemon/convert/analyze/locks.c \
	daemon/convert/analyze/matching.c daemon/convert/analyze/matching.h \
	daemon/convert/analyze/operands.c daemon/convert/analyze/operands.h \
	daemon/convert/analyze/report.h \
	daemon/convert/analyze/roots.c daemon/convert/analyze/roots.h \
	daemon/convert/analyze/selection.c daemon/convert/analyze/selection.h \
	daemon/convert/analyze/syscalls.c \
	daemon/convert/analyze/system/counters.c \
	daemon/convert/analyze/system/cpu_frequency.c \
	daemon/convert/analyze/system/cpu_usage.c \
	daemon/convert/analyze/system/log.c \
	daemon/convert/analyze/system/processes.c \
	daemon/convert/analyze/system/rows.c daemon/convert/analyze/system/rows.h \
	daemon/convert/analyze/system/sched.c \
	daemon/convert/analyze/system/slices.c \
	daemon/convert/analyze/tables.c daemon/convert/analyze/tables.h \
	daemon/convert/analyze/top.c \
	daemon/convert/analyze/windows.c daemon/convert/analyze/windows.h \
	daemon/convert/compare.c daemon/convert/compare.h \
	daemon/convert/decode/call_spans.c daemon/convert/decode/call_spans.h \
	daemon/convert/decode/constants.c daemon/convert/decode/constants.h \
	daemon/convert/decode/eventheader.c daemon/convert/decode/eventheader.h \
	daemon/convert/decode/eventheader_values.c daemon/convert/decode/eventheader_values.h \
	daemon/convert/decode/tracefs.c daemon/convert/decode/tracefs.h \
	daemon/convert/decode/waits.c daemon/convert/decode/waits.h \
	daemon/convert/export/bundle.c \
	daemon/convert/export/csv.c \
	daemon/convert/export/exporter.c daemon/convert/export/exporter.h \
	daemon/convert/export/folded.c \
	daemon/convert/export/jsonl.c \
	daemon/convert/export/perf.c \
	daemon/convert/export/perf_header.c daemon/convert/export/perf_header.h \
	daemon/convert/export/perf_tracepoints.c daemon/convert/export/perf_tracepoints.h \
	daemon/convert/export/pprof.c \
	daemon/convert/export/pprof_comments.c daemon/convert/export/pprof_comments.h \
	daemon/convert/export/pprof_types.c daemon/convert/export/pprof_types.h \
	daemon/convert/export/pprof_writer.c daemon/convert/export/pprof_writer.h \
	daemon/convert/export/pyroscope.c \
	daemon/convert/export/speedscope.c \
	daemon/convert/export/speedscope_slices.c daemon/convert/export/speedscope_slices.h \
	daemon/convert/export/text.c \
	daemon/convert/export/text_table.c daemon/convert/export/text_table.h \
	daemon/convert/import/archive/ctf.h \
	daemon/convert/import/archive/importer.c daemon/convert/import/archive/importer.h \
	daemon/convert/import/archive/members.c daemon/convert/import/archive/members.h \
	daemon/convert/import/eventheader/importer.c daemon/convert/import/eventheader/importer.h \
	daemon/convert/import/folded/importer.c daemon/convert/import/folded/importer.h \
	daemon/convert/import/perf/changes.c daemon/convert/import/perf/changes.h \
	daemon/convert/import/perf/header.c daemon/convert/import/perf/header.h \
	daemon/convert/import/perf/importer.c daemon/convert/import/perf/importer.h \
	daemon/convert/import/perf/losses.c daemon/convert/import/perf/losses.h \
	daemon/convert/import/perf/other_records.c daemon/convert/import/perf/other_records.h \
	daemon/convert/import/perf/sample.c daemon/convert/import/perf/sample.h \
	daemon/convert/import/perf/schemas.c daemon/convert/import/perf/schemas.h \
	daemon/convert/import/perf/stacks.c daemon/convert/import/perf/stacks.h \
	daemon/convert/import/perf/stream.c daemon/convert/import/perf/stream.h \
	daemon/convert/import/pprof/importer.c daemon/convert/import/pprof/importer.h \
	daemon/convert/import/pprof/locations.c daemon/convert/import/pprof/locations.h \
	daemon/convert/import/script/fields.c daemon/convert/import/script/fields.h \
	daemon/convert/import/script/frames.c daemon/convert/import/script/frames.h \
	daemon/convert/import/script/heading.c daemon/convert/import/script/heading.h \
	daemon/convert/import/script/importer.c daemon/convert/import/script/importer.h \
	daemon/convert/import/script/samples.c daemon/convert/import/script/samples.h \
	daemon/convert/import/spool/attachments.c daemon/convert/import/spool/attachments.h \
	daemon/convert/import/spool/carried.c daemon/convert/import/spool/carried.h \
	daemon/convert/import/spool/importer.c daemon/convert/import/spool/importer.h \
	daemon/convert/import/spool/moments.c daemon/convert/import/spool/moments.h \
	daemon/convert/import/spool/records.c daemon/convert/import/spool/records.h \
	daemon/convert/import/spool/survey.c daemon/convert/import/spool/survey.h \
	daemon/convert/model/event.h \
	daemon/convert/model/frames.c daemon/convert/model/frames.h \
	daemon/convert/model/futex.h \
	daemon/convert/model/importer.h \
	daemon/convert/model/input.c daemon/convert/model/input.h \
	daemon/convert/model/lines.h \
	daemon/convert/model/measure.c daemon/convert/model/measure.h \
	daemon/convert/model/outside.h \
	daemon/convert/model/perf_format.h \
	daemon/convert/model/profile.c daemon/convert/model/profile.h \
	daemon/convert/model/recording.c daemon/convert/model/recording.h \
	daemon/convert/model/schema.h \
	daemon/convert/model/slice.h \
	daemon/convert/model/sorter.c daemon/convert/model/sorter.h \
	daemon/convert/model/spill.c daemon/convert/model/spill.h \
	daemon/convert/model/sums.c daemon/convert/model/sums.h \
	daemon/convert/model/table.c daemon/convert/model/table.h \
	daemon/convert/model/trace.c daemon/convert/model/trace.h \
	daemon/convert/model/value_list.c daemon/convert/model/value_list.h \
	daemon/convert/model/values.c daemon/convert/model/values.h \
	daemon/convert/outputs.c daemon/convert/outputs.h \
	daemon/convert/pipeline.c daemon/convert/pipeline.h \
	daemon/convert/probe_search.c daemon/convert/probe_search.h \
	daemon/convert/requester.c daemon/convert/requester.h \
	daemon/convert/resolve/binary.c daemon/convert/resolve/binary.h \
	daemon/convert/resolve/debug_files.c daemon/convert/resolve/debug_files.h \
	daemon/convert/resolve/elf_file.c daemon/convert/resolve/elf_file.h \
	daemon/convert/resolve/elf_unpack.c daemon/convert/resolve/elf_unpack.h \
	daemon/convert/resolve/frame_rule.c daemon/convert/resolve/frame_rule.h \
	daemon/convert/resolve/function_extents.c daemon/convert/resolve/function_extents.h \
	daemon/convert/resolve/function_probes.c \
	daemon/convert/resolve/given_frames.c daemon/convert/resolve/given_frames.h \
	daemon/convert/resolve/jit.c daemon/convert/resolve/jit.h \
	daemon/convert/resolve/kernel.c daemon/convert/resolve/kernel.h \
	daemon/convert/resolve/native_images.c daemon/convert/resolve/native_images.h \
	daemon/convert/resolve/outside_files.c daemon/convert/resolve/outside_files.h \
	daemon/convert/resolve/probes.h \
	daemon/convert/resolve/processes.c daemon/convert/resolve/processes.h \
	daemon/convert/resolve/recent_stacks.c daemon/convert/resolve/recent_stacks.h \
	daemon/convert/resolve/resolver.c daemon/convert/resolve/resolver.h \
	daemon/convert/resolve/sites.c daemon/convert/resolve/sites.h \
	daemon/convert/resolve/source_lines.c daemon/convert/resolve/source_lines.h \
	daemon/convert/resolve/static_probes.c \
	daemon/convert/resolve/symbols.c daemon/convert/resolve/symbols.h \
	daemon/convert/resolve/unwind.c daemon/convert/resolve/unwind.h \
	daemon/convert/resolve/variables.c daemon/convert/resolve/variables.h \
	daemon/convert/source.c daemon/convert/source.h

if WITH_CTF
libconvert_a_SOURCES += \
	daemon/convert/import/archive/ctf.c \
	daemon/convert/import/archive/ctf_folders.c daemon/convert/import/archive/ctf_folders.h \
	daemon/convert/import/archive/ctf_graph.c daemon/convert/import/archive/ctf_graph.h \
	daemon/convert/import/archive/ctf_values.c daemon/convert/import/archive/ctf_values.h
else
libconvert_a_SOURCES += daemon/convert/import/archive/ctf_absent.c
endif

tracectl_convert_SOURCES = daemon/convert/main.c daemon/convert/sandbox.c daemon/convert/sandbox.h

tracectld_SOURCES = daemon/service/main.c

libdaemon_a_SOURCES = \
	daemon/capture/access.c daemon/capture/access.h \
	daemon/capture/capture.c daemon/capture/capture.h \
	daemon/capture/catalog.c daemon/capture/catalog.h \
	daemon/capture/filter.c daemon/capture/filter.h \
	daemon/capture/keeper.c daemon/capture/keeper.h \
	daemon/capture/kept_binaries.c daemon/capture/kept_binaries.h \
	daemon/capture/kept_jit.c daemon/capture/kept_jit.h \
	daemon/capture/kept_system.c daemon/capture/kept_system.h \
	daemon/capture/mapped_file.c daemon/capture/mapped_file.h \
	daemon/capture/perf_event.c daemon/capture/perf_event.h \
	daemon/capture/probe.c daemon/capture/probe.h \
	daemon/capture/process_table.c daemon/capture/process_table.h \
	daemon/capture/processes.c daemon/capture/processes.h \
	daemon/capture/procfs.c daemon/capture/procfs.h \
	daemon/capture/request.h \
	daemon/capture/sampler.c daemon/capture/sampler.h \
	daemon/capture/sources.c daemon/capture/sources.h \
	daemon/capture/stack_thinning.c daemon/capture/stack_thinning.h \
	daemon/capture/syscalls.c daemon/capture/syscalls.h \
	daemon/capture/tracefs.c daemon/capture/tracefs.h \
	daemon/capture/tracer.c daemon/capture/tracer.h \
	daemon/capture/tracer_setup.c daemon/capture/tracer_setup.h \
	daemon/capture/trigger.c daemon/capture/trigger.h \
	daemon/capture/unit.c daemon/capture/unit.h \
	daemon/capture/watcher.c daemon/capture/watcher.h \
	daemon/service/configuration.c daemon/service/configuration.h \
	daemon/service/configured.c daemon/service/configured.h \
	daemon/service/host.c daemon/service/host.h \
	daemon/service/jobs.c daemon/service/jobs.h \
	daemon/service/manager.c daemon/service/manager.h \
	daemon/service/methods.c daemon/service/methods.h \
	daemon/service/retention.c daemon/service/retention.h \
	daemon/service/room.c daemon/service/room.h \
	daemon/service/server.c daemon/service/server.h \
	daemon/service/session.c daemon/service/session.h \
	daemon/service/session_files.c \
	daemon/service/sessions.c daemon/service/sessions.h \
	daemon/service/snapshots.c daemon/service/snapshots.h \
	daemon/service/start_options.c daemon/service/start_options.h \
	daemon/service/state_folder.c daemon/service/state_folder.h \
	daemon/service/task.c daemon/service/task.h

libclient_a_SOURCES = \
	client/agent_commands.c client/agent_commands.h \
	client/command.h \
	client/command_line.c client/command_line.h \
	client/connection.c client/connection.h \
	client/conversion.c client/conversion.h \
	client/converter_service.c client/converter_service.h \
	client/debug_downloads.c client/debug_downloads.h \
	client/host_files.c client/host_files.h \
	client/output_files.c client/output_files.h \
	client/printing.c client/printing.h \
	client/scratch.c client/scratch.h \
	client/time_options.c client/time_options.h \
	client/view_options.c client/view_options.h

tracectl_SOURCES = \
	client/capture_options.c client/capture_options.h \
	client/commands/convert.c \
	client/commands/diff.c \
	client/commands/events.c \
	client/commands/fetch.c \
	client/commands/info.c \
	client/commands/list.c \
	client/commands/list_events.c \
	client/commands/phases.c \
	client/commands/record.c \
	client/commands/reload.c \
	client/commands/rm.c \
	client/commands/snapshot.c \
	client/commands/start.c \
	client/commands/stop.c \
	client/commands/table.c \
	client/commands/top.c \
	client/main.c \
	client/private_daemon.c client/private_daemon.h \
	client/probes.c client/probes.h \
	client/program.c client/program.h

BPF_FILES = \
	daemon/capture/bpf/filter.bpf.h \
	daemon/capture/bpf/kernel.bpf.h \
	daemon/capture/bpf/probes.bpf.h \
	daemon/capture/bpf/ring.bpf.h \
	daemon/capture/bpf/shared.h \
	daemon/capture/bpf/stack.bpf.h \
	daemon/capture/bpf/strings.bpf.h \
	daemon/capture/bpf/syscalls.bpf.h \
	daemon/capture/bpf/target.bpf.h \
	daemon/capture/bpf/task_state.bpf.h \
	daemon/capture/bpf/tracepoints.bpf.h \
	daemon/capture/bpf/tracer.bpf.c \
	daemon/capture/bpf/waits.bpf.h

# Generated sources

nodist_libconvert_a_SOURCES = daemon/convert/model/pprof.pb-c.c daemon/convert/model/pprof.pb-c.h
BUILT_SOURCES = paths.h syscall_numbers.h tracer.skel.h $(nodist_libconvert_a_SOURCES)
CLEANFILES = $(BUILT_SOURCES) tracer.bpf.o tracer.linked.o
EXTRA_DIST = $(BPF_FILES) daemon/convert/model/pprof.proto

# Looked at on every run, since `make prefix=...` changes the paths without touching a file.
paths.h: FORCE
	@printf '#define %s "%s"\n' DEFAULT_SOCKET '$(runstatedir)/tracectl/tracectld.sock' \
		DEFAULT_STATE_DIR '$(localstatedir)/lib/tracectl' SBINDIR '$(sbindir)' \
		DEFAULT_CONFIG '$(sysconfdir)/tracectl/tracectld.conf' DEFAULT_AGENT_CONFIG '$(sysconfdir)/tracectl/agent.conf' \
		PKGLIBEXECDIR '$(pkglibexecdir)' >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

syscall_numbers.h:
	$(AM_V_GEN)echo '#include <asm/unistd.h>' | $(CC) $(CPPFLAGS) -dM -E - | \
		sed -n 's/^#define __NR_\([a-z0-9_]*\) .*/{"\1", __NR_\1},/p' | sort >$@

tracer.bpf.o: $(BPF_FILES) daemon/spool/record.h daemon/base/processor/arm64.h daemon/base/processor/x86_64.h
	$(AM_V_GEN)$(CLANG) -target bpf -mcpu=v3 -O2 -g $(WARNINGS) -DTARGET_$(host_cpu) -I$(srcdir)/daemon \
		$(DAEMON_CFLAGS) -idirafter /usr/include/$(MULTIARCH) -idirafter /usr/$(MULTIARCH)/include \
		-c $(srcdir)/daemon/capture/bpf/tracer.bpf.c -o $@

# Linking drops the DWARF data and keeps the BTF.
tracer.skel.h: tracer.bpf.o
	$(AM_V_GEN)$(BPFTOOL) gen object tracer.linked.o $< && \
		$(BPFTOOL) gen skeleton tracer.linked.o name tracer_bpf >$@.new && mv $@.new $@

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) -I$(srcdir) --c_out=. $<

# Tests

UNIT_TESTS = tests/unit/base tests/unit/expression tests/unit/formats tests/unit/segment tests/unit/shortcuts \
	tests/unit/sorter tests/unit/timeline
check_PROGRAMS = $(UNIT_TESTS) tests/name_addresses
LDADD = $(CMOCKA_LIBS) $(CONVERT)
UNIT_TESTS += tests/unit/sandbox
tests_unit_sandbox_SOURCES = tests/unit/sandbox.c daemon/convert/sandbox.c
tests_unit_sandbox_LDADD = $(SECCOMP_LIBS) $(LDADD)

WORKLOADS = arguments calls carrier cpu_split frames futex_storm generated lifecycle probed ticker two_locks waits
WORKLOAD_FILES = $(WORKLOADS:%=tests/bin/%) $(WORKLOADS:%=tests/bin/%.nofp)
WORKLOAD_COMPILE = $(AM_V_GEN)$(MKDIR_P) tests/bin && $(CC) -O2 -g -pthread $(WARNINGS) $< -o $@
CLEANFILES += $(WORKLOAD_FILES)
EXTRA_DIST += README.md bootstrap docs tests/bench tests/fuzz/run tests/guest tests/makers tests/oracles \
	tests/stored tests/system tests/viewers tests/workloads \
	tests/check-includes tests/cross-arm64 tests/debian-root tests/lint tests/soak tests/summarize tests/unit/unit.h \
	tests/visible_close.c .ci .clang-format .clang-tidy

tests/bin/%.nofp: tests/workloads/%.c tests/workloads/marker.h
	$(WORKLOAD_COMPILE) -fomit-frame-pointer

tests/bin/%: tests/workloads/%.c tests/workloads/marker.h
	$(WORKLOAD_COMPILE) -fno-omit-frame-pointer

viewers/node_modules/speedscope/package.json: tests/viewers/package.json
	$(AM_V_GEN)$(MKDIR_P) viewers && cat $< >viewers/package.json && cd viewers && \
		npm install --silent --no-audit --no-fund --no-package-lock --ignore-scripts && touch node_modules/speedscope/package.json

TEST_INPUTS = $(WORKLOAD_FILES) viewers/node_modules/speedscope/package.json
TEST_ENVIRONMENT = TRACECTL_BUILD='$(abs_builddir)' TRACECTL_SANITIZED='$(SANITIZERS)' \
	TRACECTL_CORPUS="$${TRACECTL_CORPUS:-$(abs_top_srcdir)/../shared/corpus}"
SUMMARIZE = $(srcdir)/tests/summarize
# `make check BATS_FILES=.../names.bats` runs a part.
BATS_FILES = $(srcdir)/tests/system

check-local: $(check_PROGRAMS) $(TEST_INPUTS)
	@$(TEST_ENVIRONMENT) CMOCKA_MESSAGE_OUTPUT=TAP $(SUMMARIZE) sh -ec 'for test; do ./$$test; done' - $(UNIT_TESTS)
	@$(MAKE) --no-print-directory check-system

check-system: all $(check_PROGRAMS) $(TEST_INPUTS)
	@$(TEST_ENVIRONMENT) PATH="$(abs_builddir):$$PATH" $(SUMMARIZE) bats --tap $(BATS_FILES)

installcheck-local: $(TEST_INPUTS)
	@$(TEST_ENVIRONMENT) PATH="$(bindir):$(sbindir):$$PATH" $(SUMMARIZE) bats --tap $(srcdir)/tests/system/main_job.bats

EXTRA_PROGRAMS = tests/fuzz/requests tests/fuzz/source
tests_fuzz_requests_LDADD = $(DAEMON)
tests_fuzz_requests_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_source_SOURCES = tests/fuzz/session.c tests/fuzz/session.h tests/fuzz/source.c
tests_fuzz_source_LDADD = $(CONVERT)
tests_fuzz_source_LDFLAGS = -fsanitize=fuzzer

# For the build that tests/fuzz/run configures.
fuzzer: $(BUILT_SOURCES) config.h
	@$(MAKE) $(EXTRA_PROGRAMS)

check-fuzz:
	@$(SUMMARIZE) $(srcdir)/tests/fuzz/run $(srcdir) fuzz

check-arm64:
	@$(srcdir)/tests/cross-arm64 $(srcdir) arm64

lint: $(BUILT_SOURCES) config.h
	@$(srcdir)/tests/lint $(srcdir) -std=gnu11 -D_GNU_SOURCE $(BASE_CFLAGS) $(SPOOL_CFLAGS) $(DAEMON_CFLAGS) $(CONVERTER_CFLAGS)

bench: all $(WORKLOAD_FILES)
	@PATH="$(abs_builddir):$(abs_builddir)/tests/bin:$$PATH" $(srcdir)/tests/bench/run $(BENCH)

SOAK_SECONDS = 1200

soak: all $(WORKLOAD_FILES)
	@PATH="$(abs_builddir):$(abs_builddir)/tests/bin:$$PATH" $(srcdir)/tests/soak $(SOAK_SECONDS)

include daemon/convert/export/report/report.am
include daemon/convert/import/etl/etl.am
include daemon/convert/import/nettrace/nettrace.am
include daemon/convert/import/perfetto/perfetto.am
include packaging.am
include client/agent/agent.am

AM_DISTCHECK_CONFIGURE_FLAGS = --quiet --enable-werror CFLAGS=-O0

clean-local:
	rm -rf arm64 fuzz guest staged viewers

.PHONY: FORCE bench check-arm64 check-fuzz check-guest check-system fuzzer lint soak
