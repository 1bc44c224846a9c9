#!/usr/bin/env bats
# --unit with a user's own systemd.
# shellcheck source=../harness.bash
source "$BATS_TEST_DIRNAME/../harness.bash"

# The guest has neither logind nor its PAM module, which would make the user's folder under /run.
start_user_systemd() {
	mkdir -p "$UNITS/user@.service.d" "$UNITS/user-runtime-dir@.service.d"
	printf '%s\n' '[Service]' PAMName= 'Environment=XDG_RUNTIME_DIR=/run/user/%i' >"$UNITS/user@.service.d/test.conf"
	printf '%s\n' '[Service]' ExecStart= 'ExecStart=install -d -o %i -m 700 /run/user/%i' ExecStop= \
		>"$UNITS/user-runtime-dir@.service.d/test.conf"
	systemctl daemon-reload
	systemctl start "user@$1.service"
	at_end "systemctl stop user@$1.service"
}

awaits_unit() {
	equal "$(listed own '.awaits_unit // false')" "$1"
}

@test "--unit follows a user's unit from before their systemd starts, and across its restart" {
	local uid calls
	uid=$(id -u alice)
	mkfifo -m 666 gate finished
	exec {gate}<>gate {finished}<>finished
	mkdir -p /etc/systemd/user
	cat >/etc/systemd/user/own.service <<-EOF
		[Service]
		Type=exec
		ExecStart=sh -c 'read calls <$PWD/gate; $(command -v futex_storm) \$\$calls; echo >$PWD/finished; exec sleep inf'
	EOF
	at_end 'rm /etc/systemd/user/own.service'
	tracectl start --name own --events "$FUTEX" --unit own
	awaits_unit true
	start_user_systemd "$uid"
	for calls in 40 400; do
		XDG_RUNTIME_DIR=/run/user/$uid as alice systemctl --user start own
		eventually awaits_unit false
		futex_storm 4
		echo "$calls" >&"$gate"
		read -r -u "$finished"
		XDG_RUNTIME_DIR=/run/user/$uid as alice systemctl --user stop own
		eventually awaits_unit true
	done
	tracectl stop
	equal "$(folded own | total '^futex_storm;.*;wake;')" 440
}
