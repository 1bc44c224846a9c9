// What the user has chosen, which all views follow.

/** @import { Row, Sum } from "./data.js" */
/** @typedef {{start: number, end: number}} TimeRange The end is outside it. */

/** @type {{range: TimeRange | null, thread: number | null, row: Row | null}} */
export const selection = { range: null, thread: null, row: null };

/** Sends "scope" when the range or the thread changes, and "pick" when the row does. */
export const selectionEvents = new EventTarget();

/** @param {{range?: TimeRange | null, thread?: number | null}} change */
export function setScope(change) {
	Object.assign(selection, change);
	selectionEvents.dispatchEvent(new Event("scope"));
}

/** @param {Row | null} row */
export function pickRow(row) {
	selection.row = row;
	selectionEvents.dispatchEvent(new Event("pick"));
}

/** From 0 to 1: how much of it is selected. Only a call or a wait can be so in part. @param {Sum} sum */
export function selectedShare({ time, duration, thread }) {
	const { range } = selection;
	if (selection.thread !== null && thread !== selection.thread)
		return 0;
	if (!range)
		return 1;
	if (duration <= 0)
		return Number(time >= range.start && time < range.end);
	return Math.max(0, Math.min(range.end, time + duration) - Math.max(range.start, time)) / duration;
}
