tracectld.conf(5)

# NAME

tracectld.conf - the limits of tracectld, and the sessions that it runs from boot

# SYNOPSIS

@sysconfdir@/tracectl/tracectld.conf++
@sysconfdir@/tracectl/conf.d/\*.conf

# DESCRIPTION

The files hold sections in square brackets, _key_ = _value_ lines, and comments that start with #. Those in conf.d are
read after the main one, in order of name, and their keys override earlier ones. A _SIZE_ is like 512M or 1GiB, and a
_TIME_ like 90s or 1h 30min. In headings and keys, letter case makes no difference.

*tracectld --check-config* checks the files, and *systemctl reload tracectld* applies them. Unchanged sessions keep
running. After an error, which is named with its file and line, the old settings stay.

# [daemon]

*max-spool-size* = _SIZE_
	The limit for all sessions with their stored binaries (10G). Rolling sessions give way first; when that is not
	enough, new records are counted as lost.

*min-free* = _SIZE_|auto
	The same happens when the disk has less free than this. The default, auto, is 5% of the disk and at most 1G.

*keep-finished* = _TIME_|forever
	Remove sessions this long after they have ended (forever).

*group* = _NAME_
	Its members may do everything, as root may (tracectl).

*read-group* = _NAME_
	Its members may list and convert every session, as *tracectl-agent*(8) does (tracectl-read).

*user-quota* = _SIZE_
	The space for the sessions of each other user (256M). 0 lets them start none.

*cache-size* = _SIZE_
	The limit of the cache that makes conversions faster (512M). 0 turns it off.

# [session NAME]

A session that runs from boot on, as one across restarts. An empty value takes back what an earlier file has set.

*enabled* = yes|no
	Whether it runs.

*unit* = _NAME_, *cgroup* = _PATH_, *system* = yes
	The target; by default, the whole system.

*events*, *freq*, *stacks*, *stack-size*, *buffer-size*, *filter*, *min-wait*, *wait-period*, *paused*, *delay*, *duration*, *max-size*, *max-age*, *snapshot-on*, *snapshot-last*, *snapshot-interval*
	As the long options of *tracectl start*; see *tracectl*(1). The events cannot include probes.

# EXAMPLES

In conf.d/local.conf, to turn the shipped session off and watch one service:

```
[session always-on]
enabled = no

[session web]
unit = nginx.service
freq = 49
max-age = 6h
```

# SEE ALSO

*tracectl*(1), *tracectld*(8)
