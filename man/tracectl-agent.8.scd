tracectl-agent(8)

# NAME

tracectl-agent - feed tracectl's sessions to Pyroscope, Parca, OpenTelemetry and Prometheus

# SYNOPSIS

*@pkglibexecdir@/tracectl-agent* [*--config* _FILE_] [*--state-dir* _DIR_] [*--socket* _PATH_] [*--check-config*]

# DESCRIPTION

*tracectl-agent* publishes sessions over HTTP, at /debug/pprof/ and /metrics, and pushes them to Pyroscope or over
OTLP. It is an unprivileged client of *tracectld*(8). Its unit, tracectl-agent.service, is off until it is enabled. *tracectl serve* and
*tracectl push* run it by hand.

It stays in the foreground, and ends on SIGTERM or SIGINT. A changed configuration takes a restart.

# CONFIGURATION

The syntax is that of *tracectld.conf*(5), and the keys are options of *tracectl*(1).

*[serve]*
	*listen*, *session*, *token-file*, *tls-cert* and *tls-key*. Only the sessions that are named are published.

*[push* _NAME_*]*
	*url*, *protocol*, *label*, *user*, *password-file*, *token-file*, *tenant*, *ca-file*, *interval* and *catch-up*; *event*,
	*process*, *tid* and *where*; *interpreter-frames*, *no-inline*, *no-symbols*, *strip-source-prefix* and *symbol-dir*. It pushes the
	session _NAME_, unless *session* names another. There can be 8.

# FILES

@sysconfdir@/tracectl/agent.conf, and then @sysconfdir@/tracectl/agent.d/\*.conf
	The configuration.

/var/lib/tracectl-agent
	The unit's *--state-dir*, which holds how far each push has come.

# SEE ALSO

*tracectl*(1), *tracectld*(8)

The routes, labels, metrics and limits are in docs/guides/fleets.md, which the Debian package installs in @docdir@.
