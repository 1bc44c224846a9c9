# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/run.
# Whether the default stacks are whole in programs without frame pointers, and what they cost.

GDB_STACKS=$(dirname "$0")/../oracles/gdb_stacks.py
# shellcheck disable=SC2016 # For the inner shell.
PIPELINE='for n in $(seq 100); do ls -l /usr/bin | sort | gzip | wc -c; done'
PYTHON='import decimal, email.parser, json, os
for folder, _, names in os.walk("/usr/lib/python3"):
    for name in names * 5:
        json.dumps(os.stat(os.path.join(folder, name), follow_symlinks=False))'

# Captures a command and prints a row on its stacks. Usage: whole_stacks TITLE EVENTS [OPTION]... -- COMMAND...
whole_stacks() {
	quietly tracectl record --name whole --events "${@:2}" >/dev/null
	quietly tracectl fetch whole --json -o "$scratch/whole.pb.gz" >"$scratch/fetched"
	tracectl rm --json whole | jq -r --arg title "$1" --slurpfile fetched "$scratch/fetched" '.[0] |
		[$title, .records, 100 - 100 * $fetched[0].truncated_stacks / .records, .lost + .skipped, .shed_stacks, .bytes / .records] | @tsv' |
		awk -F '\t' '{ printf "%-34s %9d records %8.3f%% whole %6d lost %7d shed %6.1f B each\n", $1, $2, $3, $4, $5, $6 }'
}

# Usage: beside_gdb run COMMAND..., or beside_gdb attach PID
beside_gdb() {
	quietly "$GDB_STACKS" "$@" | sed 's/^/  /'
}

stacks_of_nginx() {
	local url=http://127.0.0.1:$((20000 + RANDOM % 10000))/nginx.conf server
	mkdir -p "$scratch/nginx"
	cat >"$scratch/nginx/nginx.conf" <<-EOF
		daemon off; user root; pid pid; error_log errors; events {}
		http {
			access_log access; gzip on; gzip_types *;
			client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
			server { listen $(cut -d / -f 3 <<<"$url"); root .; }
		}
	EOF
	nginx -p "$scratch/nginx" -e errors -c nginx.conf &
	server=$!
	busy+=("$server")
	until curl --silent --output /dev/null "$url"; do sleep 0.1; done
	whole_stacks 'nginx under wrk' syscalls --pid "$server" --children -- wrk -t 1 -c 8 -d 3 "$url"
	wrk -t 1 -c 8 -d 4 -H 'Accept-Encoding: gzip' "$url" >/dev/null &
	beside_gdb attach "$(pgrep -P "$server")"
	wait $!
}

# Sets $server, and $database to its clients' arguments. Usage: start_postgresql exec|exec_in_cgroup
start_postgresql() {
	local folder as_nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups --reset-env)
	chmod +x "$scratch"
	folder=$(mktemp -d "$scratch/postgresql.XXXXXX")
	chown 65534 "$folder"
	database=(-h "$folder" -U nobody postgres)
	(cd / && "${as_nobody[@]}" "$(command -v initdb)" --no-sync --auth trust "$folder" >/dev/null)
	(cd / && "$1" "${as_nobody[@]}" "$(command -v postgres)" -D "$folder" -k "$folder" -h '' 2>/dev/null) &
	server=$!
	busy+=("$server")
	until pg_isready --quiet -h "$folder"; do sleep 0.1; done
	quietly pgbench --initialize --scale 10 "${database[@]}"
}

stacks_of_postgresql() {
	start_postgresql exec
	whole_stacks 'PostgreSQL under pgbench' syscalls --pid "$server" --children -- pgbench -c 4 -T 4 "${database[@]}"
	pgbench -T 6 "${database[@]}" &>/dev/null &
	sleep 1
	beside_gdb attach "$(pgrep --newest -P "$server")"
	wait $!
}

cost_without_frame_pointers() {
	local untraced
	for ((round = 0; round < rounds; round++)); do
		untraced=$("$@" | awk '{ print $2 }')
		quietly perf record --no-buildid-cache -m 16M -g -e "$event" -o "$scratch/perf.data" -- "$@" |
			awk -v base="$untraced" '{ print $2 - base }' >>"$scratch/$1.perf"
		quietly tracectl record --name storm --events "$event" -- "$@" | awk -v base="$untraced" '{ print $2 - base }' >>"$scratch/$1.our"
		quietly tracectl rm storm >/dev/null
	done
	compare "Added per event, $1 / perf -g" "$(median "$1.our")" "$(median "$1.perf")" ns 0.4
}

bench_stacks() {
	local source programs=(/usr/lib/postgresql/*/bin)
	local PATH=$PATH:/usr/sbin:${programs[-1]}
	source=$(dirname "$0")
	start_daemon
	echo "The targets are 99.9% whole and none lost; for many_paths, none shed at 100,000 a second; for the pipeline, 26 B."
	whole_stacks "futex_storm.nofp $calls" "$event" -- futex_storm.nofp "$calls"
	beside_gdb run futex_storm.nofp 200
	whole_stacks 'A pipeline of coreutils' syscalls -- sh -c "$PIPELINE"
	beside_gdb run ls -l /usr/bin
	whole_stacks 'git log --patch' syscalls -- git -C "$source" --no-pager log --patch -n 100
	beside_gdb run git -C "$source" --no-pager log --patch -n 100
	whole_stacks "Debian's python3" syscalls -- /usr/bin/python3 -c "$PYTHON"
	beside_gdb run /usr/bin/python3 -c "$PYTHON"
	! needs nginx || ! needs wrk || stacks_of_nginx
	! needs postgres || stacks_of_postgresql
	whole_stacks 'many_paths, 100,000 a second' "$event" -- many_paths.nofp 500000 100000
	whole_stacks 'many_paths, at full rate' "$event" -- many_paths.nofp "$calls"
	cost_without_frame_pointers futex_storm.nofp "$calls"
	awk '/^VmHWM/ { printf "  The daemon peaked at %.1f MB resident; the limit is 64.\n", $2 * 1024 / 1e6 }' "/proc/$daemon/status"
}
