// What a time range takes of each row, by the rules of --time-start and --time-end in windows.c and slice_cutter.c.
import { memo } from "./memo.js";
import { ROW_IS_SLICE, ROW_WEIGHS_SPAN, rowCount, rows } from "./rows.js";
import { source } from "./source.js";

/** `tracectl events` lists a row; `top --counts` counts it; its weight is an estimate. */
export const IS_LISTED = 1, IS_COUNTED = 2, IS_ESTIMATED = 4;

/** The parts of the report's own time that lie in a range. @param {number} start @param {number} end */
export function windowsWithin(start, end) {
	return source.windows.map(([from, to]) => ({ start: Math.max(start, from), end: Math.min(end, to) }))
		.filter(part => part.start < part.end);
}

/** @typedef {ReturnType<typeof windowsWithin>} Windows */

/** @param {Windows} windows @param {number} row */
function overlapOf(windows, row) {
	const start = rows.start[row], end = start + rows.duration[row];
	let overlap = 0;
	for (let index = 0; index < windows.length; index++)
		overlap += Math.max(0, Math.min(end, windows[index].end) - Math.max(start, windows[index].start));
	return overlap;
}

/** @param {Windows} windows @param {number} time */
function holdsTime(windows, time) {
	for (let index = 0; index < windows.length; index++) {
		if (time >= windows[index].start && time < windows[index].end)
			return true;
	}
	return false;
}

const sliceRowList = [...rows.flags.keys()].filter(row => rows.flags[row] & ROW_IS_SLICE && rows.flags[row] & ROW_WEIGHS_SPAN);

/** For each slice, its time in the windows that the slices within it leave. @param {Windows} windows */
function exclusiveTimes(windows) {
	const times = new Float64Array(sliceRowList.length && rowCount);
	for (const row of sliceRowList) {
		const overlap = overlapOf(windows, row);
		times[row] += overlap;
		if (rows.parent[row] >= 0)
			times[rows.parent[row]] -= overlap;
	}
	return times;
}

const wholeExclusiveTimes = memo(() => exclusiveTimes(windowsWithin(-Infinity, Infinity)));

/** Where the report lacks some of a slice's children, their times are not known, and are taken to be spread evenly.
 * @param {Windows} windows @param {Uint8Array} states @param {Float64Array} weights */
function cutSlices(windows, states, weights) {
	const times = exclusiveTimes(windows), wholeTimes = wholeExclusiveTimes();
	for (const row of sliceRowList) {
		const time = Math.max(0, times[row]), whole = wholeTimes[row];
		if (weights[row] === rows.duration[row] || time === whole) {
			weights[row] = weights[row] && rows.weight[row];
		} else if (whole === rows.weight[row] || whole <= 0) {
			weights[row] = Math.min(time, rows.weight[row]);
		} else {
			weights[row] = Math.round(time * rows.weight[row] / whole);
			states[row] |= time ? IS_ESTIMATED : 0;
		}
	}
}

/** Fills in each row's state and weight. @param {Windows} windows @param {Uint8Array} states @param {Float64Array} weights */
export function cutRows(windows, states, weights) {
	const isWait = source.events.map(({ role }) => role === "wait");
	for (let row = 0; row < rowCount; row++) {
		const isInside = holdsTime(windows, rows.selectionTime[row]);
		states[row] = isInside ? IS_LISTED | IS_COUNTED : 0;
		if (rows.flags[row] & ROW_WEIGHS_SPAN) {
			weights[row] = overlapOf(windows, row);
			// A wait's record is made at its end, which may lie past the range that it fills.
			if (weights[row] && isWait[rows.event[row]])
				states[row] |= IS_LISTED;
		} else {
			weights[row] = isInside ? rows.weight[row] : 0;
		}
	}
	cutSlices(windows, states, weights);
}
