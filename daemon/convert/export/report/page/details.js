// The picked row's arguments and stack.
import { byId, element, setChildren } from "./elements.js";
import { memo } from "./memo.js";
import { stackOf } from "./nodes.js";
import { eventOf, fieldsOf, ROW_HAS_SPAN, ROW_IS_CLIPPED, ROW_IS_SUM, rows } from "./rows.js";
import { currentRow } from "./selection.js";
import { source } from "./source.js";
import { countOf, durationText, secondsText } from "./text.js";
import { threadOf } from "./threads.js";
import { valueText } from "./values.js";

/** @param {number} row */
function listRowFacts(row) {
	const facts = source.hasTimes ? [`${threadOf(row).label} at ${secondsText(rows.start[row])} s`] : [];
	if (rows.flags[row] & ROW_HAS_SPAN)
		facts.push(`for ${rows.flags[row] & ROW_IS_CLIPPED ? "at least " : ""}${durationText(rows.duration[row])}`);
	if (rows.cpu[row] >= 0) facts.push(`on CPU ${rows.cpu[row]}`);
	if (rows.flags[row] & ROW_IS_SUM || rows.count[row] !== 1)
		facts.push(`(a sum of ${countOf(rows.count[row], "record")})`);
	return facts.join(" ");
}

/** @param {number} row */
function makeDetails(row) {
	const stack = stackOf(rows.node[row]);
	return [
		element("h3", {}, eventOf(row).name),
		element("div", { className: "quiet" }, listRowFacts(row)),
		element(
			"dl",
			{},
			...fieldsOf(row).flatMap(({ name, value }) => [
				element("dt", {}, name),
				element("dd", {}, valueText(value)),
			]),
		),
		element("h3", {}, stack.length ? "Stack" : "No stack"),
		element(
			"ol",
			{},
			...stack.map(([name, module]) =>
				element("li", {}, name, element("span", { className: "quiet" }, ` ${module}`)),
			),
		),
	];
}

const drawRowDetails = memo(
	/** @param {number} row */ row =>
		setChildren(
			byId("details"),
			row < 0
				? [element("span", { className: "quiet" }, "Pick a row to see its arguments and stack.")]
				: makeDetails(row),
		),
);

export function drawDetails() {
	drawRowDetails(currentRow());
}
