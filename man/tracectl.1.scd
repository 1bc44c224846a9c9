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
	Suspend capturing, go on with it, or name this moment.

*snapshot* _SESSION_
	Keep a stretch of a session as a finished session of its own.

*list*, *rm* _SESSION_...
	List sessions, or remove ones that have stopped.

*list-events* [_PATH_] [_GLOB_]
	List the events that can be captured, or the functions and probes of a program or library.

*fetch* _SESSION_ *-o* _FILE_, *convert* _FILE_ *-o* _FILE_
	Write a session, which may be running, or a file in another format.

*info* _SOURCE_, *events* _SOURCE_, *top* _SOURCE_
	Describe a source, list its records, or show where its weight lies.

*tree* _SOURCE_, *annotate* _SOURCE_ _FUNCTION_
	Show the heaviest paths of calls, or a function's source lines with their weights.

*why* _SOURCE_
	Show what threads waited for, from waker to waker down to the cause.

*table* _TABLE_ _SOURCE_
	Show a table. The tables are syscalls, locks, files, disk, sched, cpu-frequency, cpu-usage, slices, counters, log
	and processes.

*hist* _SOURCE_ *--of* _FIELD_
	Draw a histogram of a field, with percentiles, by group or over time.

*sql* _SOURCE_ _QUERY_
	Query events, stacks and tables with SQLite. The query "SELECT \* FROM tables" lists them.

*diff* _BASE_ _NEW_
	Show which functions changed between runs.

*reload*
	Have the daemon read *tracectld.conf*(5) again.

*serve* *--session* _LIST_, *push* _SOURCE_ *--url* _URL_
	Publish sessions over HTTP for pprof, Parca and Prometheus, or send a source to Pyroscope or an OTLP receiver.

# GENERAL OPTIONS

These are for every command.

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
	What to capture (cpu-clock): events, globs, syscalls, locks, waits, disk, uprobe:PATH:SYMBOL,
	call:PATH:SYMBOL for a function's calls with their durations, or usdt:PATH:PROVIDER:NAME. :FIELD=string after a probe
	reads that argument as text.

*--freq* _HZ_
	Samples per second of each sampled event, from 1 to 1000000 (999).

*--pid* _LIST_, *--cgroup* _PATH_, *--unit* _NAME_, *--system*
	The target: processes and their new children, a cgroup and those below it, a systemd unit across its restarts, or
	the whole system.

*--children*
	With *--pid*, also capture the processes that already descend from those, at any depth, such as a server's workers.
	Without it, there is a warning if there are any.

*--stacks* auto|fp|dwarf|none, *--stack-size* _SIZE_
	How to take stacks (auto), and the most of one to copy for unwinding, in place of defaults of 30K to 256K that
	depend on the event. It takes 64 to 63K bytes.

*--buffer-size* _SIZE_
	The buffer for each CPU, from 128K to 256M.

*--filter* _EXPR_
	Capture only the records for which this holds.

*--min-wait* _TIME_
	Leave out shorter off-cpu waits.

*--wait-period* _TIME_
	Sample shorter off-cpu waits, in proportion to their length. It takes 0 to 1min, and 0 keeps all.

*--paused*, *--delay* _TIME_, *--duration* _TIME_
	Capture nothing until *resume* or for this long, and stop after this long.

*--max-size* _SIZE_, *--max-age* _TIME_
	While the session runs, drop its oldest records beyond this size, at least 128K, or this age, at least 1s.

*--snapshot-on* _TRIGGER_
	Take a snapshot when this happens. It is an _EVENT_, or '_EVENT_ if _EXPR_'.

*--snapshot-last* _TIME_, *--snapshot-interval* _TIME_
	How far back such a snapshot reaches (5min), and the time between two of them, at least 1s (5min).

# PAUSES, MARKS AND SNAPSHOTS

*--session* _NAME_
	For *pause*, *resume* and *mark*: the session to act on.

*--name* _NAME_, *--last* _TIME_, *--since* _WHEN_, *--until* _WHEN_
	For *snapshot*: its name, and the range to keep.

# SELECTING

These are for *record*, *fetch*, *convert*, *events*, *top*, *tree*, *annotate*, *why*, *table*, *hist*, *sql*, *diff* and *push*.

*--last* _TIME_, *--since* _WHEN_, *--until* _WHEN_
	Only this range. _WHEN_ is in ISO 8601, a time of day like 03:12, or relative like -2h. Not for *record*.

*--time-start* _SECONDS_, *--time-end* _SECONDS_
	Only this range, counted from the source's start.

*--between* _MARK_,_MARK_
	Only from the first mark to the second.

*--event* _LIST_, *--process* _LIST_, *--pid* _LIST_, *--tid* _LIST_
	Only these events, processes by name or by id, or threads. In *record*, *--pid* is the target.

*--where* _EXPR_
	Only the records for which this holds.

*--member* _NAME_
	For *convert*, *info*, *events*, *top*, *tree*, *annotate*, *why*, *table*, *hist*, *sql*, *diff* and *push*: in an archive or a folder, take the samples from
	this file.

# WRITING

These are for *record*, *fetch*, *convert*, *events*, *top*, *tree*, *annotate*, *why*, *table*, *hist*, *sql* and *diff*.

*-o*, *--output* _FILE_
	Write this file, or with *-* standard output.

*--format* pprof|speedscope|folded|otlp|html|trace-event|perf|bundle|text|csv|jsonl|sqlite
	For *record*, *fetch* and *convert*: the format of all outputs, whatever their names.

*--format* text|csv|jsonl
	For *events*, *top*, *tree*, *annotate*, *why*, *table*, *hist* and *sql*: how to write the rows.

*--format* text|csv|jsonl
	For *diff*: how to write the table (text).

*--group-by* _LIST_
	Keep records apart by these fields.

*--focus* _REGEX_, *--ignore* _REGEX_
	Take only the records with, or without, a frame whose function, source file or module matches. The syntax is that
	of pprof.

*--hide* _REGEX_, *--no-kernel*
	Remove the frames that match, or the kernel's, so that their callers get their weight.

*--weight* _FIELD_
	Add up this numeric field. Negative and missing values add nothing, and are counted.

*--span* _START_,_END_
	Pair these two events of a thread into records with a duration.

*--counts*
	Count records, and leave out their times.

*--why*
	In profiles and *top*, go on from a waiting stack into its waker's, down to the cause.

*--ids* none|process|thread, *--split-processes*
	Keep namesakes apart by their ids, or Chrome's kinds of process by their --type=.

*--include-idle*
	Keep an ETL trace's samples of the idle thread, DPCs and ISRs in profiles.

# FORMATS

Without *--format*, the ending of a file's name chooses its format.

*pprof*
	A profile for pprof: .pb.gz or .pprof

*speedscope*
	A profile for speedscope: .speedscope.json or any other .json

*folded*
	Folded stacks: .folded

*otlp*
	OpenTelemetry's profiles: .otlp

*html*
	A report in one page: .html

*trace-event*
	Trace Event JSON: .trace.json

*perf*
	A recording for perf: .data

*bundle*
	A session in one file: .tracectl

*text*
	Rows in aligned columns: .txt

*csv*
	Rows as CSV: .csv

*jsonl*
	A JSON object for each row: .jsonl

*sqlite*
	A database with the tables that *sql* has: .sqlite

# NAMING

These are for *record*, *fetch*, *convert*, *events*, *top*, *tree*, *annotate*, *why*, *table*, *hist*, *sql*, *diff*, *push* and *info*.

*--interpreter-frames*
	Keep CPython's own functions among the frames of Python code.

*--no-inline*, *--no-symbols*
	Give inlined functions no frames, or name frames module+0xoffset.

*--strip-source-prefix* _REGEX_
	Remove this from the start of source paths.

*--symbol-dir* _DIR_
	Look for debug files, and the binaries of a perf.data file, here too.

*--debuginfod*, *--debuginfod-timeout* _TIME_
	Fetch debug files from the servers in *DEBUGINFOD_URLS*, and give up on one after this long (60s).

# TABLES

These are for *events*, *top*, *tree*, *annotate*, *why*, *table*, *hist*, *sql* and *diff*.

*--limit* _COUNT_
	At most this many rows; 0 is all.

*--fields* _LIST_, *--show-stacks*, *-f*, *--follow*
	For *events*: show only these fields, give each event's stack, or go on until the session stops.

*--all*
	For *events*: list perf's other records too, such as mmap, comm and fork.

*--of* _FIELD_, *--every* _TIME_
	For *hist*: the numeric field whose values are counted, and the length of each period.

*--sort* _FIELD_, *--reverse*
	For *events*: list the largest values of this field first, or the smallest.

*--by* function|module|thread|process|line|stack
	For *top*: what a row is (function). It may also be the name of a field.

*--sort* self|total
	For *top*: the weight that orders the rows (self).

*--all-frames*
	For *top* and *tree*: in text, do not charge waits and calls to the program's own innermost frame.

*--callers*
	For *tree*: start at the innermost functions, and go on to their callers.

*--source-dir* _DIR_
	For *annotate*: look for the source code here first.

*--by* call|thread|lock|site|file|process
	For *table*: what a row is. The table syscalls takes the first two, and locks the next two; files takes file, call or
	process.

*--by* weight|share
	For *diff*: the change that orders the rows (weight).

*--list*
	For *table*, with a source alone: show which tables it has.

*--releasers*
	For *table locks*: a row for each waiting stack and the stack that released it.

*--fail-above* _PERCENT_
	For *diff*: exit with 3 if a function grew by more than this share of the base's whole.

*--base-ops* _LIST_, *--new-ops* _LIST_
	For *diff*: divide each side by its operations, given as one number or one for each run.

# SERVING AND PUSHING

These are for *serve* and *push*.

*--session* _LIST_
	For *serve*: the sessions to publish.

*--listen* _ADDRESS_, *--tls-cert* _FILE_, *--tls-key* _FILE_
	For *serve*: where to listen (127.0.0.1:6161), and with these files over HTTPS.

*--token-file* _FILE_
	The bearer token that *serve* demands, as it must beyond loopback, or that *push* sends.

*--url* _URL_, *--user* _NAME_, *--password-file* _FILE_, *--tenant* _NAME_, *--ca-file* _FILE_
	For *push*: the server's address, basic authentication, the tenant, and the certificates to trust.

*--protocol* pyroscope|otlp
	For *push*: what the server speaks. It is pyroscope, unless the URL ends in /v1development/profiles.

*--label* _LIST_
	For *push*: add these labels, each as _NAME_=_VALUE_.

*--now*, *--retry-for* _TIME_
	For *push*: date a single push now, and give up on a busy or absent server after this (10s).

*--follow*, *--interval* _TIME_, *--catch-up* _TIME_
	For *push*: go on pushing a session in windows of this length, from 1s to 365d (15s), and skip what is older than
	this, from 1s to 365d (59m).

*--state-dir* _DIR_
	Keep there how far each push has come.

*--config* _FILE_, *--check-config*
	Serve and push as this file says, or only check it; see *tracectl-agent*(8).

# ENVIRONMENT

*TRACECTL_SOCKET*
	The daemon's socket, in place of @runstatedir@/tracectl/tracectld.sock.

*TRACECTL_SESSION*
	The session that *pause*, *resume* and *mark* act on. *record* sets both for its command.

*TRACECTL_THREADS*
	How many threads convert a file, from 1 to 16. By default there is one for each CPU, and at most 4.

*TRACECTL_CACHE_SIZE*
	The limit of the cache that makes conversions of files faster (512M). 0 turns it off.

*XDG_CACHE_HOME*
	The cache is the folder tracectl in there, or else ~/.cache/tracectl. It may be deleted at any time.

# EXIT STATUS

0 when done, 1 on failure, 2 for wrong usage, and 3 when *diff* finds too great a change.
*record* exits as *env*(1) does.

# EXAMPLES

What the machine was doing at 03:12:

```
tracectl top always-on --since 03:10 --until 03:15
tracectl why always-on --since 03:10 --until 03:15 --process postgres
```

A report on one command:

```
tracectl record -o make.html -- make
```

# SEE ALSO

*tracectld.conf*(5), *tracectld*(8), *tracectl-agent*(8)

The full reference is docs/reference/commands.md in the source, which the Debian package installs in @docdir@.
