// A lane for each thread: which lanes the timeline has, in what order, and how high each part of one is.
// From the top, the parts are the thread's state, bars for how many events it has, and its calls and slices.
import { view } from "./address.js";
import { markEvents } from "./measures.js";
import { memo } from "./memo.js";
import { leafName } from "./nodes.js";
import { eventOf, isWaitEvent, ROW_HAS_SPAN, ROW_IS_SLICE, rowCount, rows, timeOrder } from "./rows.js";
import { currentFilter, currentMeasure, currentThread } from "./selection.js";
import { source } from "./source.js";
import { timelinesOf } from "./steps.js";
import { amountText } from "./text.js";
import { taskThreads, threads } from "./threads.js";

/** @import { Measure } from "./measures.js" */
/** @import { Thread } from "./threads.js" */
/**
 * @typedef {object} Lane
 * @property {Thread} thread
 * @property {number[]} rows In order of time.
 * @property {number} depth How many levels its calls and slices take.
 * @property {boolean} hasStates
 * @property {boolean} hasBars
 *
 * @typedef {object} PlacedLane
 * @property {Lane} lane
 * @property {string} weightText
 * @property {number} top In the list; the other tops are in the lane.
 * @property {number} height
 * @property {number} barsTop
 * @property {number} levelsTop
 * @property {number} levelCount Those that are shown.
 */

export const STATES_TOP = 3,
	STATES_HEIGHT = 12,
	LEVEL_HEIGHT = 16;
const BARS_HEIGHT = 14,
	LANE_HEIGHT_MIN = 32,
	LEVELS_MAX = 200,
	UNCHOSEN_LEVELS_MAX = 6;

/** The level of each call and slice. A slice lies below the one around it. */
export const rowLevels = new Uint8Array(rowCount);

/** @param {number} row */
export function isWaitRow(row) {
	return Boolean(isWaitEvent[rows.event[row]] && rows.flags[row] & ROW_HAS_SPAN);
}

/** @param {number} row */
export function hasLevel(row) {
	return Boolean(rows.flags[row] & ROW_HAS_SPAN) && !isWaitEvent[rows.event[row]];
}

/** @param {number} row */
export function isInBars(row) {
	return !(rows.flags[row] & ROW_IS_SLICE) && !isWaitRow(row);
}

/** @param {Lane} lane */
function arrangeLane(lane) {
	/** @type {number[]} */
	const ends = [];
	for (const row of lane.rows) {
		lane.hasStates ||= isWaitRow(row);
		lane.hasBars ||= isInBars(row);
		if (!hasLevel(row)) continue;
		let level = rows.parent[row] < 0 ? 0 : Math.min(LEVELS_MAX - 1, rowLevels[rows.parent[row]] + 1);
		while (level < LEVELS_MAX - 1 && ends[level] > rows.start[row]) level++;
		rowLevels[row] = level;
		ends[level] = rows.start[row] + rows.duration[row];
	}
	lane.depth = ends.length;
}

const allLanes = memo(() => {
	/** @type {Lane[]} */
	const lanes = threads.map(thread => ({
		thread,
		rows: [],
		depth: 0,
		hasStates: timelinesOf(thread.tid).length > 0,
		hasBars: false,
	}));
	for (const row of timeOrder) lanes[taskThreads[rows.task[row]]].rows.push(row);
	lanes.forEach(arrangeLane);
	return lanes;
});

/**
 * By wall-clock time, all threads that live equally long would weigh the same, so their time on a CPU counts. The
 * weight of a lane without rows that pass is -1.
 */
const weighLanes = memo(
	/** @param {Uint8Array | null} passes @param {Measure} measure */ (passes, { events, unit }) => {
		const onCpu = events.filter(event => source.events[event].role === "cpu");
		const isCounted = markEvents(unit && onCpu.length ? onCpu : events),
			amounts = unit ? rows.weight : rows.count;
		const weights = new Float64Array(threads.length).fill(-1);
		for (let row = 0; row < rowCount; row++) {
			const thread = taskThreads[rows.task[row]];
			if (!passes || passes[row])
				weights[thread] = Math.max(0, weights[thread]) + isCounted[rows.event[row]] * amounts[row];
		}
		const describeSamples = (/** @type {number} */ weight) =>
			weight ? `${amountText(weight, unit)} of CPU samples` : "no CPU samples";
		return {
			weights,
			describe:
				unit && onCpu.length ? describeSamples : (/** @type {number} */ weight) => amountText(weight, unit),
		};
	},
);

const placeLanes = memo(
	/**
	 * @param {ReturnType<typeof weighLanes>} weighing
	 * @param {string} search
	 * @param {string} order
	 * @param {Thread | undefined} chosen
	 */
	({ weights, describe }, search, order, chosen) => {
		const words = search.toLowerCase().split(/\s+/);
		const lanes = allLanes().filter(
			({ thread: { index, label, process, pid } }) =>
				weights[index] >= 0 && words.every(word => `${label} ${process} ${pid}`.toLowerCase().includes(word)),
		);
		// What belongs to no thread overlaps and so weighs much, but says less.
		const compareWeights = (/** @type {Lane} */ a, /** @type {Lane} */ b) =>
			Number(a.thread.tid < 0) - Number(b.thread.tid < 0) ||
			weights[b.thread.index] - weights[a.thread.index] ||
			b.rows.length - a.rows.length;
		lanes.sort(
			(a, b) =>
				(order === "id" ? 0 : compareWeights(a, b)) ||
				a.thread.pid - b.thread.pid ||
				a.thread.tid - b.thread.tid,
		);
		let top = 0;
		return lanes.map(
			/** @returns {PlacedLane} */ lane => {
				const levelCount = lane.thread === chosen ? lane.depth : Math.min(lane.depth, UNCHOSEN_LEVELS_MAX);
				const barsTop = STATES_TOP + (lane.hasStates ? STATES_HEIGHT + 1 : 0);
				const height = Math.max(
					LANE_HEIGHT_MIN,
					barsTop + (lane.hasBars ? BARS_HEIGHT : 0) + levelCount * LEVEL_HEIGHT + 3,
				);
				const levelsTop = lane.hasBars ? height - 2 - levelCount * LEVEL_HEIGHT : barsTop;
				top += height;
				return {
					lane,
					weightText: describe(weights[lane.thread.index]),
					top: top - height,
					height,
					barsTop,
					levelsTop,
					levelCount,
				};
			},
		);
	},
);

/** It is the same list for as long as nothing in it changes. */
export function currentLanes() {
	return placeLanes(weighLanes(currentFilter().passes, currentMeasure()), view.threads, view.order, currentThread());
}

/** What a call, a slice or any other row is called in the timeline. @param {number} row */
export function rowTitle(row) {
	const { name } = eventOf(row);
	return (rows.flags[row] & ROW_IS_SLICE && leafName(rows.node[row])) || name.replace(/^.*:sys_enter_/, "");
}
