tracectl(1)

# NAME

tracectl - capture, keep and convert profiles and traces

# SYNOPSIS

*tracectl* [*--socket* _PATH_] _COMMAND_ [_OPTION_]... [_ARGUMENT_]...

# DESCRIPTION

*tracectl* has *tracectld*(8) capture CPU samples, system calls, tracepoints, probes and waits into named sessions.
It shows sessions and files as tables, and writes them as profiles.

*tracectl* _COMMAND_ *--help* lists the options that a command takes.

A _SOURCE_ is a file when it contains a slash or a dot, standard input when it is *-*, and otherwise a session.
A file may be a bundle, perf.data, *perf script* text, a PerfCollect archive, a CTF folder, a Perfetto, ETL or .NET
trace, pprof or folded stacks.
The session *last* is your newest. A _TIME_ is like 90s or 1h 30min, and a _SIZE_ like 512M.

# COMMANDS

*start*
	Start a session, and print its name. Without a target it captures the whole system.

*stop* [_SESSION_]
	Stop a session, and return once it is on disk.

*record* -- _COMMAND_...
	Capture a command or, given a target, that target while the command runs. Needs no daemon.

*pause*, *resume*, *mark* _NAME_
	Suspend capturing, go on with it, or name this moment. *--session* _NAME_ chooses the session.

*snapshot* _SESSION_
	Keep a stretch of a session as a finished session of its own. It takes *--name*, *--last*, *--since* and *--until*.

*list*, *rm* _SESSION_...
	List sessions, or remove ones that have stopped.

*list-events* [_GLOB_]
	List the events that can be captured.

*fetch* _SESSION_ *-o* _FILE_, *convert* _FILE_ *-o* _FILE_
	Write a session, which may be running, or a file in another format.

*info* _SOURCE_, *events* _SOURCE_, *top* _SOURCE_
	Describe a source, list its records, or show where its weight lies.

*table* _TABLE_ _SOURCE_
	Show one of the tables syscalls, locks, sched, cpu-frequency, cpu-usage, slices, counters, log and processes.

*diff* _BASE_ _NEW_
	Show which functions changed between runs.

*reload*
	Have the daemon read *tracectld.conf*(5) again.

*serve* *--session* _LIST_, *push* _SOURCE_ *--url* _URL_
	Publish sessions over HTTP for pprof, Parca and Prometheus, or send a source to Pyroscope.

# OPTIONS OF ALL COMMANDS

*--socket* _PATH_
	The daemon's socket.

*--json*
	Print the result as JSON.

*-h*, *--help*, *--version*
	Print the options or the version, and exit.

# CAPTURING

These are for *start* and *record*.

*--name* _NAME_
	The session's name; by default, the date and time.

*--events* _LIST_
	What to capture (cpu-clock): events, globs, syscalls, locks, off-cpu, uprobe:PATH:SYMBOL or
	usdt:PATH:PROVIDER:NAME.

*--freq* _HZ_
	Samples per second of each sampled event (999).

*--pid* _LIST_, *--cgroup* _PATH_, *--unit* _NAME_, *--system*
	The target: processes and their new children, a cgroup and those below it, a systemd unit across its restarts, or
	the whole system.

*--children*
	With *--pid*, also capture the processes that already descend from those, at any depth, such as a server's workers.
	Without it, there is a warning if there are any.

*--stacks* auto|fp|dwarf|none, *--stack-size* _SIZE_
	How to take stacks (auto), and the most of one to copy for unwinding (32K).

*--buffer-size* _SIZE_
	The buffer for each CPU, from 128K to 256M.

*--filter* _EXPR_
	Capture only the records for which this holds.

*--min-wait* _TIME_
	Leave out shorter off-cpu waits.

*--paused*, *--delay* _TIME_, *--duration* _TIME_
	Capture nothing until *resume* or for this long, and stop after this long.

*--max-size* _SIZE_, *--max-age* _TIME_
	Drop the session's oldest records while it runs.

*--snapshot-on* '_EVENT_[ if _EXPR_]'
	When this happens, keep the last *--snapshot-last* _TIME_ (5min) as a snapshot, at most once in
	*--snapshot-interval* _TIME_ (5min).

# SELECTING

*--last* _TIME_, *--since* _WHEN_, *--until* _WHEN_
	Only this range. _WHEN_ is in ISO 8601, a time of day like 03:12, or relative like -2h.

*--time-start* _SECONDS_, *--time-end* _SECONDS_
	Only this range, counted from the source's start.

*--between* _MARK_,_MARK_
	Only from the first mark to the second.

*--event* _LIST_, *--process* _LIST_, *--pid* _LIST_, *--tid* _LIST_
	Only these events, processes by name or by id, or threads.

*--where* _EXPR_
	Only the records for which this holds.

*--member* _NAME_
	In an archive or a folder, take the samples from this file.

# WRITING

*-o*, *--output* _FILE_
	Write this file, or with *-* standard output.

*--format* _NAME_
	pprof, speedscope, folded, html, trace-event, perf, bundle, text, csv or jsonl. By default the file's ending chooses,
	as in .pb.gz, .speedscope.json, .html and .folded.

*--group-by* _LIST_
	Keep records apart by these fields.

*--counts*
	Count records, and leave out their times.

*--ids* none|process|thread, *--split-processes*
	Keep namesakes apart by their ids, or Chrome's kinds of process by their --type=.

# NAMING

*--no-inline*, *--no-symbols*
	Give inlined functions no frames, or name frames module+0xoffset.

*--strip-source-prefix* _REGEX_
	Remove this from the start of source paths.

*--symbol-dir* _DIR_
	Look for debug files, and the binaries of a perf.data file, here too.

*--debuginfod*, *--debuginfod-timeout* _TIME_
	Fetch debug files from the servers in *DEBUGINFOD_URLS*, and give up on one after this long (60s).

# TABLES

*--limit* _COUNT_
	At most this many rows; 0 is all.

*--fields* _LIST_, *--show-stacks*, *-f*, *--follow*
	For *events*: show only these fields, give each event's stack, or go on until the session stops.

*--all*
	For *events*: list perf's other records too, such as mmap, comm and fork.

*--by* _WHAT_
	What a row of *top* or *table* is, or what *diff* orders by.

*--list*
	For *table*, with a source alone: show which tables it has.

*--include-idle*
	Keep an ETL trace's samples of the idle thread, DPCs and ISRs in profiles.

*--releasers*
	For *table locks*: a row for each waiting stack and the stack that released it.

*--fail-above* _PERCENT_
	For *diff*: exit with 3 if a function grew by more than this share of the base's whole.

*--base-ops* _LIST_, *--new-ops* _LIST_
	For *diff*: divide each side by its operations, given as one number or one for each run.

# SERVING AND PUSHING

*--listen* _ADDRESS_, *--tls-cert* _FILE_, *--tls-key* _FILE_
	Where to serve (127.0.0.1:6161), and with these files over HTTPS.

*--token-file* _FILE_
	The bearer token that *serve* demands, as it must beyond loopback, or that *push* sends.

*--url* _URL_, *--user* _NAME_, *--password-file* _FILE_, *--tenant* _NAME_, *--ca-file* _FILE_
	Pyroscope's address, basic authentication, the tenant, and the certificates to trust.

*--label* _LIST_
	Add these labels, each as _NAME_=_VALUE_.

*--now*, *--retry-for* _TIME_
	Date a single push now, and give up on a busy or absent server after this (10s).

*--follow*, *--interval* _TIME_, *--catch-up* _TIME_, *--state-dir* _DIR_
	Go on pushing a session in windows of this length (15s), skip what is older than this (59m), and keep the position
	there.

*--config* _FILE_, *--check-config*
	Serve and push as this file says, or only check it; see *tracectl-agent*(8).

# ENVIRONMENT

*TRACECTL_SOCKET*
	The daemon's socket, in place of @runstatedir@/tracectl/tracectld.sock.

*TRACECTL_SESSION*
	The session that *pause*, *resume* and *mark* act on. *record* sets both for its command.

# EXIT STATUS

0 when done, 1 on failure, 2 for wrong usage, and 3 when *diff* finds too great a change.
*record* exits as *env*(1) does.

# EXAMPLES

What the machine was doing at 03:12:

```
tracectl top always-on --since 03:10 --until 03:15
```

A report on one command:

```
tracectl record -o make.html -- make
```

# SEE ALSO

*tracectld.conf*(5), *tracectld*(8), *tracectl-agent*(8)

The full reference is docs/commands.md in the source, which the Debian package installs in @docdir@.
