// The picked event's arguments and stack.
import { data, stackOf, threads } from "./data.js";
import { byId, element, setChildren } from "./elements.js";
import { selection, selectionEvents } from "./selection.js";
import { durationText, timeText } from "./text.js";

/** @param {import("./data.js").Row} row */
function describeRow(row) {
	const { name, fields } = data.events[row.event], stack = stackOf(row.node);
	const facts = [`${threads[row.thread].label} at ${timeText(row.time, 1)}`];
	if (row.duration >= 0)
		facts.push(`for ${row.isClipped ? "at least " : ""}${durationText(row.duration)}`);
	if (row.cpu >= 0)
		facts.push(`on CPU ${row.cpu}`);
	return [
		element("h3", {}, name),
		element("div", { className: "quiet" }, facts.join(" ")),
		element("dl", {}, ...fields.flatMap((field, index) => [element("dt", {}, field), element("dd", {}, row.values[index])])),
		element("h3", {}, stack.length ? "Stack" : "No stack"),
		element("ol", {}, ...stack.map(([frame, module]) =>
			element("li", {}, frame, element("span", { className: "quiet" }, ` ${module}`)))),
	];
}

export function startDetails() {
	const draw = () => setChildren(byId("details"), selection.row
		? describeRow(selection.row)
		: [element("span", { className: "quiet" }, "Pick an event to see its arguments and stack.")]);
	selectionEvents.addEventListener("pick", draw);
	draw();
}
