// Says what the report holds and what it lacks, and starts the views.
import { data, eventCounts, extent, hasDurations, rows, threadCells, threads, timeStep } from "./data.js";
import { startDetails } from "./details.js";
import { byId } from "./elements.js";
import { startFlame } from "./flame.js";
import { startTable } from "./table.js";
import { countOf, countText, durationText } from "./text.js";
import { startTimeline } from "./timeline.js";

/** @param {string} id @param {string} text */
function showNotice(id, text) {
	Object.assign(byId(id), { textContent: text, hidden: false });
}

function describeSource() {
	const total = eventCounts.reduce((sum, count) => sum + count, 0), facts = [countOf(total, "event")];
	if (data.hasTimes && total)
		facts.push(countOf(threads.length, "thread"), durationText(extent.end - extent.start));
	byId("summary").textContent = [...facts, data.scope, data.startTime].filter(Boolean).join(" · ");
	if (data.name)
		document.title = byId("title").textContent = `tracectl: ${data.name}`;
	if (data.losses.length)
		showNotice("losses", `Records are missing: ${data.losses.join("; ")}.`);
	if (!data.hasTimes) {
		showNotice("left-out", "The source is a profile without times, so there is no timeline and no table of events.");
	} else if (threadCells.length) {
		showNotice("left-out", `The table${hasDurations ? " and the timeline's slices hold" : " holds"} ` +
			`${countText(rows.length)} of ${countText(total)} events: ${hasDurations ? "the longest, and " : ""}a random sample. ` +
			`The timeline's bars and the flame graph count all, in steps of ${durationText(timeStep)}. ` +
			"For every row, convert less with --where, --time-start or --time-end.");
	}
}

describeSource();
byId("timeline").hidden = byId("table").hidden = !data.hasTimes;
if (data.hasTimes) {
	startTimeline();
	startTable();
	startDetails();
}
startFlame();
