// The events that a user can choose among, and what can be added up of them.
import { eventCounts, rows } from "./rows.js";
import { source } from "./source.js";

/**
 * @typedef {object} EventChoice All of the source's events that have one name.
 * @property {string} name
 * @property {string} label
 * @property {number[]} events
 * @property {number} count
 *
 * @typedef {{label: string, events: number[], unit: string}} Measure Without a unit, it counts records.
 */

const eventsWithRows = new Set(rows.event);
const presentEvents = [...source.events.keys()].filter(event => eventsWithRows.has(event));

/** Most exits and ends of slices are part of another event's row, so their counts here are not the source's. */
function listEventChoices() {
	/** @type {Map<string, EventChoice>} */
	const choices = new Map();
	for (const event of presentEvents) {
		const { name, role, recordCount } = source.events[event];
		const remark = role === "exit" ? " without its enter" : " outside slices";
		const label = recordCount > eventCounts[event] ? name + remark : name;
		const choice = choices.get(name) ?? { name, label, events: [], count: 0 };
		choice.events.push(event);
		choice.count += eventCounts[event];
		choices.set(name, choice);
	}
	return choices;
}

export const eventChoices = listEventChoices();

/** @param {string} subject @param {number[]} events @param {string} unit @returns {Measure} */
function makeMeasure(subject, events, unit) {
	const names = new Map([
		["", "records"],
		["nanoseconds", "time"],
		["bytes", "bytes"],
	]);
	return { label: `${subject}: ${names.get(unit) ?? "total"}`, events, unit };
}

/** Its weight if it has one, and else its records. @param {EventChoice} choice */
export function measureOfChoice({ label, events }) {
	return makeMeasure(label, events, source.events[events[0]].unit);
}

/** The first is the one that `tracectl top` takes. @returns {Measure[]} */
function listMeasures() {
	/** @param {(event: import("./source.js").EventKind) => boolean} isWanted */
	const choose = isWanted => presentEvents.filter(event => isWanted(source.events[event]));
	const wallClock = choose(({ isWallClock }) => isWallClock),
		ofTop = choose(({ isInTop }) => isInTop);
	const calls = choose(({ role, unit }) => role === "call" && unit !== ""),
		list = [];
	if (wallClock.length > 1) list.push({ label: "wall-clock", events: wallClock, unit: "nanoseconds" });
	if (calls.length > 1) list.push(makeMeasure("all system calls", calls, source.events[calls[0]].unit));
	for (const choice of eventChoices.values()) {
		list.push(measureOfChoice(choice));
		if (list.at(-1)?.unit && source.hasRecords) list.push(makeMeasure(choice.label, choice.events, ""));
	}
	if (eventChoices.size !== 1 && !source.hasSeparateMeasures) list.push(makeMeasure("all events", presentEvents, ""));
	if (!ofTop.length) return list.length ? list : [makeMeasure("all events", [], "")];
	const { unit } = source.events[ofTop[0]];
	const first =
		list.find(measure => measure.unit === unit && String(measure.events) === String(ofTop)) ??
		makeMeasure(unit ? "all weighed events" : "all events without a weight", ofTop, unit);
	return [first, ...list.filter(measure => measure !== first)];
}

/** A difference has its weights for each node, and no rows. These only choose the widths of the frames. */
export const DIFFERENCE_WIDTHS = ["base and new together", "new", "base"];

export const measures = source.difference
	? DIFFERENCE_WIDTHS.map(label => ({ label, events: [], unit: differenceUnit() }))
	: listMeasures();

/** Counts with fractions are plain numbers there. */
function differenceUnit() {
	const { unit } = source.events[0];
	return unit.endsWith("ths") ? "count" : unit;
}

/** Says for each of the source's events whether it is among these. @param {number[]} events */
export function markEvents(events) {
	const marks = new Uint8Array(source.events.length);
	for (const event of events) marks[event] = 1;
	return marks;
}
