// What a time range takes of each row, by the rules of --time-start and --time-end in windows.c and slice_cutter.c.
import { memo } from "./memo.js";
import { isWaitEvent, ROW_IS_SLICE, ROW_WEIGHS_SPAN, rowCount, rows } from "./rows.js";
import { source } from "./source.js";

/** `tracectl events` lists a row; `top --counts` counts it. */
export const IS_LISTED = 1,
	IS_COUNTED = 2;

/** The parts of the report's own time that lie in a range. @param {number} start @param {number} end */
export function windowsWithin(start, end) {
	return source.windows
		.map(([from, to]) => ({ start: Math.max(start, from), end: Math.min(end, to) }))
		.filter(part => part.start < part.end);
}

/** @typedef {ReturnType<typeof windowsWithin>} Windows */

/** @param {Windows} windows @param {number} row */
function overlapOf(windows, row) {
	const start = rows.start[row],
		end = start + rows.duration[row];
	let overlap = 0;
	for (let index = 0; index < windows.length; index++)
		overlap += Math.max(0, Math.min(end, windows[index].end) - Math.max(start, windows[index].start));
	return overlap;
}

const sliceRowList = [...rows.flags.keys()].filter(
	row => rows.flags[row] & ROW_IS_SLICE && rows.flags[row] & ROW_WEIGHS_SPAN,
);

/** For each slice, its time in the windows that the slices within it leave. @param {Windows} windows */
function exclusiveTimes(windows) {
	const times = new Float64Array(sliceRowList.length && rowCount);
	for (const row of sliceRowList) {
		const overlap = overlapOf(windows, row);
		times[row] += overlap;
		if (rows.parent[row] >= 0) times[rows.parent[row]] -= overlap;
	}
	return times;
}

const wholeExclusiveTimes = memo(() => exclusiveTimes(windowsWithin(-Infinity, Infinity)));

/**
 * Where the report lacks some of a slice's children, their times are not known, and are taken to be spread evenly.
 * Gives the slices that this has been done for.
 * @param {Windows} windows
 * @param {Float64Array} weights
 */
function cutSlices(windows, weights) {
	const times = exclusiveTimes(windows),
		wholeTimes = wholeExclusiveTimes(),
		estimated = [];
	for (const row of sliceRowList) {
		const time = Math.max(0, times[row]),
			whole = wholeTimes[row];
		if (weights[row] === rows.duration[row] || time === whole) {
			weights[row] = weights[row] && rows.weight[row];
		} else if (whole === rows.weight[row] || whole <= 0) {
			weights[row] = Math.min(time, rows.weight[row]);
		} else {
			weights[row] = Math.round((time * rows.weight[row]) / whole);
			estimated.push(row);
		}
	}
	return estimated;
}

/**
 * A drag runs this for each move.
 * @param {Windows[number]} part
 * @param {Uint8Array} states
 * @param {Float64Array} weights
 */
function addWindow({ start: from, end: to }, states, weights) {
	const { flags, event, start, duration, selectionTime, weight } = rows;
	for (let row = 0; row < flags.length; row++) {
		const isInside = selectionTime[row] >= from && selectionTime[row] < to;
		if (isInside) states[row] = IS_LISTED | IS_COUNTED;
		if (!(flags[row] & ROW_WEIGHS_SPAN)) {
			weights[row] += isInside ? weight[row] : 0;
		} else if (start[row] < to && start[row] + duration[row] > from && duration[row]) {
			weights[row] += Math.min(start[row] + duration[row], to) - Math.max(start[row], from);
			// A wait's record is made at its end, which may lie past the range that it fills.
			states[row] |= isWaitEvent[event[row]] && IS_LISTED;
		}
	}
}

/**
 * Fills in each row's state and weight, and gives the rows whose weights are estimates.
 * @param {Windows} windows
 * @param {Uint8Array} states
 * @param {Float64Array} weights
 */
export function cutRows(windows, states, weights) {
	states.fill(0);
	weights.fill(0);
	windows.forEach(part => addWindow(part, states, weights));
	return cutSlices(windows, weights);
}
