// What the user has picked: a row or, where the report has no row for it, a wait from a thread's timeline.
import { view } from "./address.js";
import { memo } from "./memo.js";
import { eventOf, rows, timeOrder } from "./rows.js";
import { currentRow } from "./selection.js";
import { longestWaitBetween, stepCount, steps, timelines, timelinesOf, waitFacts } from "./steps.js";
import { threadOf } from "./threads.js";

/**
 * @typedef {object} Picked
 * @property {number} row Or -1.
 * @property {number} tid
 * @property {number} start
 * @property {number} end
 * @property {number} step The thread's longest wait in that time, or -1.
 * @property {number[]} chain That wait, the one in which its waker spent most of it, and so on.
 */

const DRAWN_HOPS_MAX = 12;

/** A timeline's number, or 0. @param {number} step */
export function wakerOf(step) {
	return steps.realWaker[step] || steps.waker[step];
}

/** @param {number} step @param {number} start @param {number} end */
function followWakers(step, start, end) {
	/** @type {number[]} */
	const chain = [];
	while (step >= 0 && chain.length < DRAWN_HOPS_MAX && !chain.includes(step)) {
		if (Math.min(end, steps.end[step]) - Math.max(start, steps.start[step]) < (end - start) / 2) break;
		chain.push(step);
		[start, end] = [Math.max(start, steps.start[step]), Math.min(end, steps.woken[step])];
		step = longestWaitBetween([timelines[wakerOf(step)]], start, end);
	}
	return chain;
}

/** @param {number} step */
export function tidOfStep(step) {
	return waitFacts.tasks[steps.task[step]][1];
}

const findPicked = memo(
	/** @param {number} row @param {string} wait @returns {Picked | null} */ (row, wait) => {
		const step = /^\d+$/.test(wait) ? Number(wait) : stepCount;
		if (row < 0 && step >= stepCount) return null;
		const [tid, start, end] =
			row >= 0
				? [threadOf(row).tid, rows.start[row], rows.start[row] + rows.duration[row]]
				: [tidOfStep(step), steps.start[step], steps.end[step]];
		const longest = longestWaitBetween(timelinesOf(tid), start, end);
		return { row, tid, start, end, step: longest, chain: followWakers(longest, start, end) };
	},
);

export function currentPick() {
	return findPicked(currentRow(), view.wait);
}

/** The change of the view that picks a row, or with -1 nothing. @param {number} row */
export function pickingRow(row) {
	return { row: row < 0 ? "" : String(row), wait: "" };
}

/** The same for a step's wait. @param {number} step */
export function pickingStep(step) {
	const row = timeOrder.find(
		other =>
			rows.start[other] + rows.duration[other] === steps.end[step] &&
			eventOf(other).role === "wait" &&
			threadOf(other).tid === tidOfStep(step),
	);
	return row === undefined ? { row: "", wait: String(step) } : pickingRow(row);
}
