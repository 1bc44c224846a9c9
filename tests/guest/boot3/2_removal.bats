#!/usr/bin/env bats
# The package's upgrade, removal and purge, in this order.
# shellcheck source=../harness.bash
source "$BATS_TEST_DIRNAME/../harness.bash"

# A user's own cache is not the package's to delete.
traces() {
	find / /run -xdev \( -path /tests -o -path /tmp -o -path /run/log -o -path /root/.cache \) -prune -o -name '*tracectl*' -print
}

@test "an upgrade restarts the daemon, and keeps sessions and settings" {
	echo 'stacks = fp' >>/etc/tracectl/conf.d/always-on.conf
	daemon=$(property MainPID)
	dpkg --install /tests/tracectl.deb
	has_restarted "$daemon"
	equal "$(listed always-on '"\(.state) \(.stacks) \(.start_time)"')" "running fp $(<"$NOTES/start_time")"
}

@test "removing the package stops the daemon, and keeps sessions and settings" {
	run -0 dpkg --remove tracectl
	lacks "$output" '[Ww]arning|[Ff]ailed'
	equal "$(property ActiveState) $(property ActiveState tracectld.socket)" 'inactive inactive'
	run -1 pgrep --uid tracectld
	ls "$SPOOL/sessions/always-on/manifest.json" /etc/tracectl/tracectld.conf
	[[ ! -e /usr/bin/tracectl && ! -e /run/tracectl/tracectld.sock ]]
}

@test "purging it leaves no file" {
	run -0 dpkg --purge tracectl
	lacks "$output" '[Ww]arning|[Ff]ailed'
	equal "$(traces)" ''
	equal "$(systemctl is-system-running)" running
}
