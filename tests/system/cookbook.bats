#!/usr/bin/env bats
# The commands of docs/guides/cookbook.md.
# bats file_tags=root,slow
# shellcheck source=harness.bash
source "$BATS_TEST_DIRNAME/harness.bash"

# Figures differ from run to run. What stays is the heading, and in the first row the names and the last word.
lasting_words() {
	sed -n 1p "$1" | grep -oE '[A-Za-z_]{3,}'
	sed -n 2p "$1" | grep -oE '[a-z]+_[a-z_]+|[a-z]{3,}$' || true
}

@test "every command of the cookbook runs, and gives the answer that the page shows" {
	awk '/^```console/ { block = sprintf("recipe%02d", ++count); next } /^```/ { block = "" }
		block { if (sub(/^\$ /, "")) print >(block ".sh"); else print >(block ".shown") }' "$BATS_TEST_DIRNAME/../../docs/guides/cookbook.md"
	local recipes=(recipe*.sh) recipe word
	between "${#recipes[@]}" 15 100
	for recipe in "${recipes[@]}"; do
		[[ $(<"$recipe") != *'table disk'* || $(findmnt -n -o FSTYPE -T .) =~ ^(ext4|xfs)$ ]] || continue
		bash -e "$recipe" >answer
		for word in $(lasting_words "${recipe%.sh}.shown"); do
			matches "$(cat answer)" "$word"
		done
	done
}
