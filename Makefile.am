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
CONVERT = libconvert.a $(CONVERTER_LIBS) $(CTF_LIBS) -liberty -lZydis -lm $(SPOOL)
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
	daemon/base/fingerprint.c daemon/base/fingerprint.h \
	daemon/base/hotspot.h \
	daemon/base/intern.c daemon/base/intern.h \
	daemon/base/json.h \
	daemon/base/log.c daemon/base/log.h \
	daemon/base/memory.c daemon/base/memory.h \
	daemon/base/pattern.c daemon/base/pattern.h \
	daemon/base/processor/arm64.h \
	daemon/base/processor/processor.h \
	daemon/base/processor/x86_64.h \
	daemon/base/python.h \
	daemon/base/quantity.c daemon/base/quantity.h \
	daemon/base/range_map.c daemon/base/range_map.h \
	daemon/base/runtime.h \
	daemon/base/sparse_words.h \
	daemon/base/spelling.c daemon/base/spelling.h \
	daemon/base/text.c daemon/base/text.h \
	daemon/base/timeline.c daemon/base/timeline.h \
	daemon/base/user.c daemon/base/user.h \
	daemon/base/varint.h \
	daemon/base/wake.h \
	daemon/base/vector.h \
	daemon/cache/cache.c daemon/cache/cache.h \
	daemon/cache/cache_server.c daemon/cache/cache_server.h \
	daemon/expression/expression.c daemon/expression/expression.h \
	daemon/expression/names.c daemon/expression/names.h \
	daemon/options/formats.h \
	daemon/options/option.c daemon/options/option.h \
	daemon/options/session.c daemon/options/session.h \
	daemon/options/tables.h \
	daemon/options/values.c daemon/options/values.h \
	daemon/options/view.c daemon/options/view.h \
	daemon/protocol/channel.c daemon/protocol/channel.h \
	daemon/protocol/config_files.c daemon/protocol/config_files.h \
	daemon/protocol/endpoint.c daemon/protocol/endpoint.h \
	daemon/tracepoint/format.c daemon/tracepoint/format.h

libspool_a_SOURCES =

tracectl_convert_SOURCES = daemon/convert/main.c daemon/convert/sandbox.c daemon/convert/sandbox.h

tracectld_SOURCES = daemon/service/main.c

libdaemon_a_SOURCES =

libclient_a_SOURCES = \
	client/agent_commands.c client/agent_commands.h \
	client/command.h \
	client/command_line.c client/command_line.h \
	client/connection.c client/connection.h \
	client/conversion.c client/conversion.h \
	client/converter_service.c client/converter_service.h \
	client/debug_downloads.c client/debug_downloads.h \
	client/host_files.c client/host_files.h \
	client/local_converter.c client/local_converter.h \
	client/output_files.c client/output_files.h \
	client/printing.c client/printing.h \
	client/scratch.c client/scratch.h \
	client/source_code.c client/source_code.h \
	client/view_options.c client/view_options.h

tracectl_SOURCES = \
	client/capture_options.c client/capture_options.h \
	client/commands/annotate.c \
	client/commands/convert.c \
	client/commands/diff.c \
	client/commands/events.c \
	client/commands/fetch.c \
	client/commands/hist.c \
	client/commands/info.c \
	client/commands/list.c \
	client/commands/list_events.c \
	client/commands/phases.c \
	client/commands/record.c \
	client/commands/reload.c \
	client/commands/rm.c \
	client/commands/snapshot.c \
	client/commands/sql.c \
	client/commands/start.c \
	client/commands/stop.c \
	client/commands/table.c \
	client/commands/top.c \
	client/commands/tree.c \
	client/commands/why.c \
	client/main.c \
	client/private_daemon.c client/private_daemon.h \
	client/probes.c client/probes.h \
	client/program.c client/program.h

# The larger folders list their own sources.
include daemon/capture/capture.am
include daemon/convert/convert.am
include daemon/convert/sql/sql.am
include daemon/service/service.am
include daemon/spool/spool.am

# Generated sources

nodist_libconvert_a_SOURCES = daemon/convert/model/pprof.pb-c.c daemon/convert/model/pprof.pb-c.h \
	daemon/convert/export/otlp/otlp.pb-c.c daemon/convert/export/otlp/otlp.pb-c.h
BUILT_SOURCES = paths.h syscall_numbers.h $(nodist_libconvert_a_SOURCES)
CLEANFILES = $(BUILT_SOURCES) tracer.bpf.o
EXTRA_DIST = $(BPF_FILES) daemon/convert/model/pprof.proto daemon/convert/export/otlp/otlp.proto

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

tracer.bpf.o: $(BPF_FILES) daemon/base/python.h daemon/base/wake.h daemon/spool/record.h daemon/base/processor/arm64.h daemon/base/processor/x86_64.h
	$(AM_V_GEN)$(CLANG) -target bpf -mcpu=v3 -O2 -g $(WARNINGS) -DTARGET_$(host_cpu) -I$(srcdir)/daemon \
		$(DAEMON_CFLAGS) -idirafter /usr/include/$(MULTIARCH) -idirafter /usr/$(MULTIARCH)/include \
		-c $(srcdir)/daemon/capture/tracer/bpf/tracer.bpf.c -o $@

# The assembler reads the object, and the compiler does not tell make of that.
daemon/capture/tracer/object.$(OBJEXT): tracer.bpf.o

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) -I$(srcdir) --c_out=. $<

# Tests

UNIT_TESTS = tests/unit/base tests/unit/expression tests/unit/formats tests/unit/segment tests/unit/shortcuts \
	tests/unit/sorter tests/unit/stages tests/unit/timeline tests/unit/workers
check_PROGRAMS = $(UNIT_TESTS) tests/name_addresses
LDADD = $(CMOCKA_LIBS) $(CONVERT)
UNIT_TESTS += tests/unit/reducing tests/unit/sandbox
tests_unit_reducing_LDADD = $(CMOCKA_LIBS) $(DAEMON)
tests_unit_sandbox_SOURCES = tests/unit/sandbox.c daemon/convert/sandbox.c
tests_unit_sandbox_LDADD = $(SECCOMP_LIBS) $(LDADD)

WORKLOADS = allocator arguments blocked calls carrier cpu_split descriptors family frames futex_storm generated lifecycle many_paths \
	ping_pong probed sales stalls ticker two_locks waits
WORKLOAD_FILES = $(WORKLOADS:%=tests/bin/%) $(WORKLOADS:%=tests/bin/%.nofp)
WORKLOAD_COMPILE = $(AM_V_GEN)$(MKDIR_P) tests/bin && $(CC) -O2 -g -pthread $(WARNINGS) $< -o $@
CLEANFILES += $(WORKLOAD_FILES) test-times.json
EXTRA_DIST += README.md bootstrap docs tests/bench tests/fuzz/run tests/guest tests/makers tests/oracles tests/platforms \
	tests/runner tests/stored tests/system tests/viewers tests/workloads \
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
RUN_TESTS = $(TEST_ENVIRONMENT) $(SUMMARIZE) $(srcdir)/tests/runner/main.py $(TEST_FLAGS)
# `make check BATS_FILES=.../names.bats` runs a part, and so do the runner's options in TEST_FLAGS.
BATS_FILES = $(srcdir)/tests/system

# `all` runs a make of its own. As prerequisites beside it, the programs would build the same libraries at the same time.
test-programs: all
	@$(MAKE) --no-print-directory $(check_PROGRAMS) $(TEST_INPUTS)

workloads: $(WORKLOAD_FILES)

check-local: test-programs
	@PATH="$(abs_builddir):$$PATH" $(RUN_TESTS) $(UNIT_TESTS) $(BATS_FILES)

check-system: test-programs
	@PATH="$(abs_builddir):$$PATH" $(RUN_TESTS) $(BATS_FILES)

installcheck-local: $(TEST_INPUTS)
	@PATH="$(bindir):$(sbindir):$$PATH" $(RUN_TESTS) $(srcdir)/tests/system/main_job.bats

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

# LINT_FILES chooses files, by their paths from the top of the source.
lint: $(BUILT_SOURCES) config.h
	@$(srcdir)/tests/lint $(srcdir) $(LINT_FILES) -- -std=gnu11 -D_GNU_SOURCE $(BASE_CFLAGS) $(SPOOL_CFLAGS) $(DAEMON_CFLAGS) \
		$(CONVERTER_CFLAGS)

bench: all $(TEST_INPUTS)
	@TRACECTL_BUILD='$(abs_builddir)' PATH="$(abs_builddir):$(abs_builddir)/tests/bin:$$PATH" $(srcdir)/tests/bench/run $(BENCH)

SOAK_SECONDS = 1200

soak: all $(WORKLOAD_FILES)
	@PATH="$(abs_builddir):$(abs_builddir)/tests/bin:$$PATH" $(srcdir)/tests/soak $(SOAK_SECONDS)

include daemon/convert/export/report/report.am
include packaging.am
include client/agent/agent.am

AM_DISTCHECK_CONFIGURE_FLAGS = --quiet --enable-werror CFLAGS=-O0

clean-local:
	rm -rf arm64 fuzz guest mypy staged tests/cache tests/compiled viewers

.PHONY: FORCE bench check-arm64 check-fuzz check-guest check-system fuzzer lint soak test-programs workloads
