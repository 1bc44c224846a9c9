// What html.c wrote. A record is either a row or part of one cell in each grid. Times are nanoseconds.
import { byId } from "./elements.js";

/**
 * @typedef {object} EventKind
 * @property {string} name
 * @property {string} unit Of its weight; empty when it has none.
 * @property {string[]} fields
 * @property {boolean} [isWallClock]
 * @property {boolean} [isWait]
 * @property {boolean} [isCall]
 * @property {boolean} [isExit]
 *
 * @typedef {[time: number, thread: number, event: number, node: number, count: number, weight: number]} WrittenSum
 * @typedef {[...WrittenSum, duration: number, isClipped: number, cpu: number, ...values: string[]]} WrittenRow
 * @typedef {{width: number, cells: WrittenSum[]}} WrittenGrid A cell's time counts in buckets.
 *
 * @typedef {object} Written
 * @property {string} name
 * @property {string} scope
 * @property {string} startTime
 * @property {boolean} hasTimes
 * @property {string[]} losses
 * @property {[time: number, name: string][]} marks
 * @property {EventKind[]} events
 * @property {[pid: number, tid: number, process: string, name: string][]} threads
 * @property {[name: string, module: string][]} names
 * @property {[parent: number, name: number, isLabel: number][]} nodes A parent comes before its children.
 * @property {WrittenRow[]} rows In order of time.
 * @property {WrittenGrid} byThread
 * @property {WrittenGrid} byStack
 */

/**
 * A cell or a row. The duration is -1 unless it is one call or wait.
 * @typedef {{time: number, thread: number, event: number, node: number, count: number, weight: number,
 *     duration: number}} Sum
 * @typedef {Sum & {isClipped: boolean, cpu: number, values: string[]}} Row
 */

/** @type {Written} */
export const data = JSON.parse(byId("data").textContent ?? "");

/** @param {WrittenGrid} grid @returns {Sum[]} */
function readCells({ width, cells }) {
	return cells.splice(0).map(([bucket, thread, event, node, count, weight]) =>
		({ time: bucket * width, thread, event, node, count, weight, duration: -1 }));
}

/** @type {Row[]} */
export const rows = data.rows.splice(0).map(([time, thread, event, node, count, weight, duration, clipped, cpu, ...values]) =>
	({ time, thread, event, node, count, weight, duration, isClipped: clipped > 0, cpu, values }));
export const hasDurations = rows.some(row => row.duration >= 0);
export const threadCells = readCells(data.byThread);
export const stackCells = readCells(data.byStack);

/** Ranges begin and end on multiples of this, so that a cell is wholly inside or outside. */
export const timeStep = stackCells.length ? Math.max(data.byThread.width, data.byStack.width) : 1;

export const threads = data.threads.map(([pid, tid, process, name]) =>
	({ pid, tid, process, name, label: `${name || "[unknown]"}${tid < 0 ? "" : ` (${tid})`}` }));

export const eventCounts = data.events.map(() => 0);
export const extent = { start: Infinity, end: -Infinity };
for (const [sums, width] of /** @type {[Sum[], number][]} */ ([[rows, 1], [threadCells, data.byThread.width]])) {
	for (const sum of sums) {
		eventCounts[sum.event] += sum.count;
		extent.start = Math.min(extent.start, sum.time);
		extent.end = Math.max(extent.end, sum.time + Math.max(width, sum.duration));
	}
}
if (extent.start > extent.end)
	Object.assign(extent, { start: 0, end: 1 });

/** The events that have records. Exits come last, since one is only here when its enter is not. */
export const presentEvents = [...data.events.keys()].filter(event => eventCounts[event])
	.sort((a, b) => Number(data.events[a].isExit ?? 0) - Number(data.events[b].isExit ?? 0));

/** A node's functions from the leaf on. @param {number} node */
export function stackOf(node) {
	const stack = [];
	for (; node && !data.nodes[node][2]; node = data.nodes[node][0])
		stack.push(data.names[data.nodes[node][1]]);
	return stack;
}
