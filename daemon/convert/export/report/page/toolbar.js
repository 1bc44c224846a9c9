// The controls at the top, which select for all views, and the messages about them.
import { bindInput, changeView, view } from "./address.js";
import { byId, element, inputById, setChildren, showText, showValue } from "./elements.js";
import { eventChoices, measures } from "./measures.js";
import { memo } from "./memo.js";
import {
	currentFilter,
	currentMeasure,
	currentRange,
	currentSelection,
	currentThread,
	listPickedGroups,
} from "./selection.js";
import { source } from "./source.js";
import { durationText, secondsText } from "./text.js";

/** @import { View } from "./address.js" */

const NO_SELECTION = { where: "", only: "", from: "", to: "", thread: "" };

/** @param {string} text @param {Partial<View>} removal */
function makeChip(text, removal) {
	const remove = () => {
		changeView(removal);
		byId("filter").focus();
	};
	return element("button", { className: "chip", title: `Stop selecting ${text}`, onclick: remove }, `${text} ×`);
}

const drawChips = memo(
	/** @param {string} only @param {string | undefined} thread */ (only, thread) => {
		const picked = listPickedGroups(only);
		setChildren(byId("chips"), [
			...(thread ? [makeChip(thread, { thread: "" })] : []),
			...picked.map(group =>
				makeChip(group.line, {
					only: picked
						.filter(other => other !== group)
						.map(({ line }) => line)
						.join("\n"),
				}),
			),
		]);
	},
);

/** A link may come from a report of another recording. */
function listProblems() {
	const problems = [...currentFilter().problems];
	if ((view.from + view.to).trim() && !currentRange())
		problems.push("The range is not applied. Give seconds, such as 1.5, with the start before the end.");
	if (view.thread && !currentThread()) problems.push(`This report has no thread ${view.thread}.`);
	if (view.event && !eventChoices.has(view.event)) problems.push(`This report has no event '${view.event}'.`);
	if (view.measure && view.measure !== currentMeasure().label)
		problems.push(`This report has no measure '${view.measure}'.`);
	return problems;
}

function listNotes() {
	const notes = [...currentFilter().notes],
		range = currentRange();
	if (range && source.sumStep && Number.isFinite(range.end - range.start))
		notes.push(
			`The range is widened to whole steps, from ${secondsText(range.start)} to ${secondsText(range.end)} s.`,
		);
	if (currentSelection().isEstimate)
		notes.push("The range cuts slices whose children are not all in this report, so their times are estimates.");
	return notes;
}

export function drawToolbar() {
	const range = currentRange(),
		length = range ? range.end - range.start : Infinity;
	showValue("filter", view.where);
	showValue("from", view.from);
	showValue("to", view.to);
	showValue("measure", currentMeasure().label);
	showText("range-length", Number.isFinite(length) ? `(${durationText(length)})` : "");
	showText("problem", listProblems().join(" "));
	showText("selection-notes", listNotes().join(" "));
	byId("filter").ariaInvalid = String(currentFilter().problems.length > 0);
	inputById("clear").disabled = !(view.where || view.only || view.from || view.to || view.thread);
	drawChips(view.only, currentThread()?.label);
}

export function startToolbar() {
	byId("filter").hidden = byId("clear").hidden = Boolean(source.difference);
	byId("range").hidden = !source.hasTimes;
	setChildren(
		byId("measure"),
		measures.map(({ label }) => new Option(label, label)),
	);
	bindInput("filter", "where");
	bindInput("from", "from");
	bindInput("to", "to");
	bindInput("measure", "measure");
	byId("clear").onclick = () => {
		changeView(NO_SELECTION);
		byId("filter").focus();
	};
}
