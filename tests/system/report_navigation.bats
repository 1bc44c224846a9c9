#!/usr/bin/env bats
# Finding one's way in the HTML report, by its address and by the keyboard, in Chromium and in Firefox.
# bats file_tags=browser
# shellcheck source=browsing.bash
source "$BATS_TEST_DIRNAME/browsing.bash"

# Sets $lines to the controls and the figures in three views, each of which has been come to in several ways.
walk_through_history() {
	local view=(value '#filter' value '#measure' value '#search' value '#invert' value '#event' read '#row-count' read '#flame-total'
		read '#flame-status' read '#chips' read '#ticks' read '[aria-sort=descending]' read '#details h3' read '#why-title' height '#frames')
	local size=14 first second third link
	tracectl record --events waits -o r.html -- stalls relay
	browse r.html "${view[@]}" type '#filter' 'duration > 5ms' "${view[@]}" \
		choose '#measure' 'off-cpu: records' click '.lane .thread-name' client drag 0.2 0.9 click '#zoom-in' '' type '#search' receive click '#invert' '' \
		choose '#event' off-cpu click '#columns button' Duration click "$FIRST_ROW" '' pull '#flame-handle' -50 "${view[@]}" \
		reload "${view[@]}" back back back back back back back back back back "${view[@]}" back "${view[@]}" forward "${view[@]}" \
		forward forward forward forward forward forward forward forward forward forward address
	first=${lines[*]:0:size} second=${lines[*]:size:size} third=${lines[*]:2*size:size} link=${lines[7 * size]}
	matches "$second" '^duration > 5ms wall-clock  false  '
	matches "$third" '^duration > 5ms off-cpu: records receive true off-cpu .* client .* Duration off-cpu\|Stack Why thread'
	equal "${lines[*]:3*size:size}" "$third"
	# The pane keeps the height that its content has had since the page was loaded.
	equal "${lines[*]:4*size:size-1}" "${second% *}"
	equal "${lines[*]:5*size:size-1}" "${first% *}"
	equal "${lines[*]:6*size:size-1}" "${second% *}"
	matches "$link" '^#where=duration > 5ms&'
	browse "r.html$link" "${view[@]}"
	equal "${lines[*]}" "$third"
}

use_only_keys() {
	make_with perfetto interrupted i.pftrace
	tracectl convert i.pftrace -o r.html
	browse 'r.html#order=id' tabTo '#card-why a' press Enter count '#why' press Escape count '#why' \
		open 'r.html#order=id&where=event == off-cpu&measure=off-cpu: time' tabTo '#lanes' press 'ArrowDown Enter' read '#chips' press 'Enter ArrowUp' \
		press "$(printf 'ArrowRight %.0s' {1..20})$(printf 'Shift+ArrowRight %.0s' {1..4})Shift+ArrowRight" read '#range-length' read '#flame-total' \
		press '+' address press 'Escape p' read '#why-title' \
		tabTo '#timeline-handle' press 'ArrowDown ArrowDown' height '#lanes' press ArrowUp height '#lanes' \
		tabTo '#frames' press 'ArrowDown ArrowDown ArrowRight' read '#flame-status' press Enter read .frame press Escape \
		tabTo '#columns button' press Enter tabTo '#rows' press 'Home ArrowDown ArrowUp' read '#details .quiet:first-of-type' tabTo '#table-handle'
	equal "${lines[*]:0:3}" '1 0 till (11) ×'
	# Five steps of a fiftieth, in which both threads wait.
	between "$(milliseconds "${lines[3]}")" 7 7.3
	between "$(milliseconds "${lines[4]}")" 14 14.6
	matches "${lines[5]}" '&zoom=0\.0[0-9]+_0\.0[0-9]+&'
	matches "${lines[6]}" '^Why thread 10 took 51.00 ms'
	equal $((lines[7] - lines[8])) 40
	matches "${lines[9]}" '^till: '
	equal "${lines[10]}" 'all|shop|till'
	matches "${lines[11]}" ' at 0.07 s'
}

# bats test_tags=root
@test "the address carries the whole view, through reload, Back, Forward and a link" {
	walk_through_history
}

# bats test_tags=root,slow
@test "the address carries the whole view in Firefox" {
	BROWSER=firefox walk_through_history
}

# bats test_tags=root
@test "an address that is typed by hand, or is of another report, gives its view or a message" {
	storm_report
	browse 'r.html#where=val < 8 && (val & 1) == 1&&event==sys_enter_futex&sort=-fields.val' read '#row-count' read "$FIRST_ROW :nth-child(5)" \
		inSight '#filter' open 'r.html#thread=1&event=gone&measure=gone&row=99999&focus=7.x&zoom=3_1&wait=5&where=%' read '#problem'
	equal "${lines[*]:0:3}" '4 of 1,000 rows 7 true'
	equal "${lines[3]}" "This report has no thread 1. This report has no event 'gone'. This report has no measure 'gone'."
}

@test "everything works from the keyboard" {
	use_only_keys
}

# bats test_tags=slow
@test "everything works from the keyboard in Firefox" {
	BROWSER=firefox use_only_keys
}

# bats test_tags=root,slow
@test "the summary, the filter, groups and why work in Firefox" {
	tracectl record --events waits,locks -o w.tracectl -o r.html -- two_locks 20
	BROWSER=firefox browse r.html click '#card-why a' slow_lock read '#why-tree' faults type '#filter' 'duration > 1ms && uaddr != 0' \
		choose '#event' "$FUTEX" read '#row-count' choose '#group' uaddr read '#rows [role=row] :first-child' width 390 faults
	matches "${lines[0]}" 'lock slow_lock in .*\[timer\]'
	equal "$(number "${lines[2]}")" "$(rows w.tracectl length --event "$FUTEX" --where 'duration_ns > 1000000 && uaddr != 0')"
	matches "${lines[3]}" '^slow_lock\|.*quick_lock'
	equal "${lines[1]} ${lines[4]}" 'none none'
}
