"""Writes small logs in the forms of cloud-init, waagent, dmesg and logcat.

Usage: logs.py KIND FILE
"""

import sys


def cloud_init_lines(day, entries):
    return "".join(
        f"{day} 10:00:{ms // 1000:02},{ms % 1000:03} - handlers.py[DEBUG]: {text}\n" for ms, text in entries
    ).encode()


def banner(mode):
    return f"Cloud-init v. 24.1 running '{mode}' at Fri, 01 Mar 2024 10:00:00 +0000. Up 7.74 seconds."


def make_cloud_init():
    """One boot of 9 seconds. Its slowest step is azure-ds/get_metadata, with 4."""
    return cloud_init_lines(
        "2024-03-01",
        [
            (0, banner("init-local")),
            (100, "start: init-local/search-Azure: searching for local data"),
            (200, "start: azure-ds/get_metadata: get_metadata"),
            (4200, "finish: azure-ds/get_metadata: SUCCESS: get_metadata"),
            (4500, "finish: init-local/search-Azure: SUCCESS: found: local data"),
            (5000, "finish: init-local: SUCCESS: searching for local datasources"),
            (6000, "start: modules-final: running modules for final"),
            (6000, banner("modules:final")),
            (6500, "start: modules-final/config-scripts_user: running it"),
            (8000, 'Failed\nTraceback (most recent call last):\n  File "a.py", line 1\n\nRuntimeError: 1'),
            (8500, "finish: modules-final/config-scripts_user: FAIL: running it"),
            (9000, "finish: modules-final: FAIL:"),
        ],
    )


def make_cloud_init_boots():
    """The first boot lacks its start, and ends in a crash. In the second, the clock is set back by 20 seconds."""
    first = [
        (0, "finish: init-local: SUCCESS: done"),
        (1000, banner("init")),
        (2000, "start: init-network/config-mounts: mounting"),
        (3000, "still mounting"),
    ]
    second = [
        (30000, banner("init")),
        (31000, "start: init-network/config-ntp: setting the clock"),
        (11000, "finish: init-network/config-ntp: SUCCESS: set"),
        (12000, "start: init-network/config-mounts: mounting"),
        (15000, "finish: init-network/config-mounts: SUCCESS: mounted"),
        (16000, "finish: init-network: SUCCESS: done"),
        (50000, banner("single")),
        (52000, "finish: single/ssh: SUCCESS: running single module ssh"),
    ]
    return cloud_init_lines("2024-03-01", first) + b"\0" * 100 + cloud_init_lines("2024-03-02", second)


def make_waagent():
    return b"""\
2024/03/01 10:00:01.000000 INFO Daemon Azure Linux Agent Version:2.2.45
2024-03-01T10:00:02.000000Z WARNING ExtHandler Firewall rules:
Chain INPUT (policy ACCEPT)

    pkts bytes
2024-03-01T10:00:03.500000Z ERROR MonitorHandler ExtHandler No route
2024/03/01 10:00:04 [Shop.Extension-1.0] enabled
2024/03/01 10:00:05.000000 VERBOSE Without a prefix
"""


def make_dmesg():
    return b"""\
[    0.000000] Linux version 6.1.0
[    1.500000] first line
                 second line
[    1.499000]   from another CPU
[12345.000001] last
"""


def make_logcat():
    return b"""\
--------- beginning of main
12-31 23:59:59.000   226   249 I Zygote  : a: b
01-01 00:00:01.000     0     0 W         : no tag
12-31 23:59:59.500   226   226 F Two words:
01-01 00:00:02.000   226   249 E Zygote  : <b>\x1b[2J\xff
"""


def make_logcat_long():
    return b"""\
[ 03-01 10:00:00.000   226:  249 I/Zygote   ]
first line
second line

[ 03-01 10:00:01.000  root:  226:  250 D/Shop[1]  ]
alone

"""


if __name__ == "__main__":
    with open(sys.argv[2], "wb") as output:
        output.write(globals()["make_" + sys.argv[1]]())
