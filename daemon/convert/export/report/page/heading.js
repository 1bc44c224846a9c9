// The top of the page: what was recorded, and all that the report lacks or warns of.
import { byId, element, setChildren, showText } from "./elements.js";
import { eventChoices } from "./measures.js";
import { ROW_IS_SUM, rows } from "./rows.js";
import { source } from "./source.js";
import { countOf, countText, durationText } from "./text.js";

const OPEN_WARNINGS_MAX = 3;

/** As it would be typed into a shell. @param {string} argument */
function quoteArgument(argument) {
	return /^[\w@%+=:,./-]+$/.test(argument) ? argument : `'${argument.replaceAll("'", "'\\''")}'`;
}

/** Derived events, such as slices, are no records of the source, and are counted beside those. */
function listCounts() {
	const records = source.events.reduce((sum, { recordCount }) => sum + recordCount, 0),
		counts = [countOf(records, "event")];
	for (const { events, count } of eventChoices.values()) {
		const { role, recordCount } = source.events[events[0]];
		if (!recordCount && (role === "slice" || role === "wait")) counts.push(countOf(count, role));
	}
	return source.hasRecords && !source.hasSeparateMeasures ? counts : [];
}

function describeSums() {
	const summed = rows.count.reduce((sum, count, row) => sum + (rows.flags[row] & ROW_IS_SUM && count), 0);
	return (
		"This report is too large to have a row for each event. It has those of the first events, and of the " +
		`longest calls and waits after them. The other ${countText(summed)} are in the flame graph and the timeline ` +
		`as sums, in steps of ${durationText(source.sumStep)}, and each counts whole in one step. ` +
		"A report of a shorter time would have all rows."
	);
}

export function drawHeading() {
	const facts = [
		...listCounts(),
		source.hasTimes && source.duration ? durationText(source.duration) : "",
		source.scope,
		source.startTime,
	];
	if (source.name) document.title = byId("title").textContent = `tracectl: ${source.name}`;
	showText("facts", facts.filter(Boolean).join(" · "));
	showText("command", source.command.length === 1 ? source.command[0] : source.command.map(quoteArgument).join(" "));
	showText("losses", source.losses.length ? `Records are missing: ${source.losses.join("; ")}.` : "");
	showText("left-out", source.sumStep ? describeSums() : "");
	Object.assign(byId("warnings"), {
		hidden: !source.warnings.length,
		open: source.warnings.length <= OPEN_WARNINGS_MAX,
	});
	showText("warning-count", countOf(source.warnings.length, "warning"));
	setChildren(
		byId("warning-list"),
		source.warnings.map(warning => element("li", {}, warning)),
	);
}
