tracectld(8)

# NAME

tracectld - the daemon that captures and keeps tracectl's sessions

# SYNOPSIS

*tracectld* [*--config* _FILE_] [*--socket* _PATH_] [*--state-dir* _DIR_]++
*tracectld* *--check-config* [_FILE_]

# DESCRIPTION

*tracectld* runs the sessions of *tracectld.conf*(5) and those that *tracectl*(1) starts, and keeps them on disk.
It stays in the foreground. Under systemd, tracectld.service runs it as the user tracectld, and tracectld.socket holds
its socket.

Anyone may connect. Root and the members of the group tracectl may do everything. Other users may capture only their own
processes, with cpu-clock, waits and system calls and within a quota, and see only their own sessions.

# OPTIONS

*--config* _FILE_
	Read this file, and the folder conf.d beside it.

*--check-config*
	Only check the configuration, or the _FILE_ that follows, and print it as JSON.

*--socket* _PATH_
	Listen here. The default is *TRACECTL_SOCKET*, else the socket under FILES.

*--state-dir* _DIR_
	Keep sessions here. Without *--config*, no configuration is then read.

*-h*, *--help*, *--version*
	Print the options or the version, and exit.

# SIGNALS

*SIGHUP*
	Read the configuration again, as for *tracectl reload*.

*SIGTERM*, *SIGINT*
	Save the running sessions, and exit.

# JOURNAL

Under systemd, an entry has the field TRACECTL_SESSION if it is about a session, and TRACECTL_TOPIC for its kind, such as
session-started, session-interrupted, write-failed or config-refused:

```
journalctl TRACECTL_SESSION=always-on
```

*systemctl status tracectld* shows the number of sessions, the lost records and the spool's size.

# ENVIRONMENT

TRACECTL_READERS
	How many threads of a session reduce copies of stacks, from 1 to 8. By default there is one for every four CPUs.

TRACECTL_THREADS
	How many threads convert a session, from 1 to 16. By default there is one for each CPU, and at most 4.

XDG_CACHE_HOME
	The cache is the folder tracectl in there, or else ~/.cache/tracectl. The service sets this to /var/cache.

# FILES

@sysconfdir@/tracectl/tracectld.conf
	The configuration.

@runstatedir@/tracectl/tracectld.sock
	The socket.

@localstatedir@/lib/tracectl
	The sessions, which hold stacks, paths and copies of the captured programs. Removing the Debian package keeps
	them, and purging it deletes them.

# SEE ALSO

*tracectl*(1), *tracectld.conf*(5)
