// Paints one lane, and finds what lies at a point of it.
import { element, penFor } from "./elements.js";
import {
	hasLevel,
	isInBars,
	isWaitRow,
	LEVEL_HEIGHT,
	rowLevels,
	rowTitle,
	STATES_HEIGHT,
	STATES_TOP,
} from "./lanes.js";
import { eventChoices } from "./measures.js";
import { memo } from "./memo.js";
import { findOperand, numberReader } from "./operands.js";
import { ROW_IS_SLICE, ROW_IS_SUM, rows } from "./rows.js";
import { pixelOf } from "./sight.js";
import { source } from "./source.js";
import { StateColumns } from "./states.js";
import { timelinesOf } from "./steps.js";
import { nameHash } from "./text.js";

/** @import { PlacedLane } from "./lanes.js" */
/** @import { Sight } from "./sight.js" */
/** @typedef {{placed: PlacedLane, sight: Sight, passes: Uint8Array | null}} Scene */

const BAR_WIDTH = 2,
	REACH_PIXELS = 4,
	TITLE_PIXELS_MIN = 22,
	UNFILTERED_ALPHA = 0.25;
/** They stand out from both backgrounds, and dark text can be read on them. */
const EVENT_COLORS = ["#5b9bf8", "#c084fc", "#22b8cf", "#f472b6", "#c9a227", "#f87171", "#84b22b", "#b08968"];
const OTHER_EVENTS_COLOR = "#94a3b8",
	TITLE_COLOR = "#11161f";

/** The most frequent events have colours of their own. Waits and slices have theirs by other rules. */
const coloredChoices = [...eventChoices.values()]
	.filter(({ events }) => !["wait", "slice"].includes(source.events[events[0]].role))
	.sort((a, b) => b.count - a.count);
const eventColors = source.events.map(() => OTHER_EVENTS_COLOR);
EVENT_COLORS.forEach((color, index) => coloredChoices[index]?.events.forEach(event => (eventColors[event] = color)));

/** @returns {[name: string, color: string][]} */
export function listEventColors() {
	return coloredChoices
		.slice(0, EVENT_COLORS.length + 1)
		.map(({ name }, index) =>
			index < EVENT_COLORS.length
				? [name.replace(/^.*:sys_enter_/, ""), EVENT_COLORS[index]]
				: ["other events", OTHER_EVENTS_COLOR],
		);
}

const runnableTimes = memo(() => {
	const operand = findOperand("runnable_ns");
	return operand ? numberReader(operand) : () => 0;
});

/**
 * With a filter, only the waits that pass it have their full colour.
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 */
function paintStates(pen, { placed: { lane }, sight, passes }) {
	const own = timelinesOf(lane.thread.tid),
		all = new StateColumns(sight),
		passing = new StateColumns(sight);
	own.forEach(timeline => all.addTimeline(timeline));
	pen.globalAlpha = passes ? UNFILTERED_ALPHA : 1;
	all.paint(pen, STATES_TOP, STATES_HEIGHT);
	pen.globalAlpha = 1;
	if (own.length && !passes) return;
	const runnableOf = runnableTimes();
	for (const row of lane.rows) {
		const end = rows.start[row] + rows.duration[row];
		if (isWaitRow(row) && (!passes || passes[row]))
			passing.addWait(rows.start[row], Math.max(rows.start[row], end - (runnableOf(row) || 0)), end);
	}
	passing.paint(pen, STATES_TOP, STATES_HEIGHT);
}

/** The records of each colour in each bar. A sum is spread over the bars that it covers. @param {Scene} scene */
function countBars({ placed, sight, passes }) {
	const length = Math.ceil(sight.width / BAR_WIDTH),
		totals = new Float64Array(length);
	const byColor = new Map([...EVENT_COLORS, OTHER_EVENTS_COLOR].map(color => [color, new Float64Array(length)]));
	const byEvent = eventColors.map(color => byColor.get(color) ?? totals);
	for (const row of placed.lane.rows) {
		if (!isInBars(row) || (passes && !passes[row])) continue;
		const from = pixelOf(sight, rows.start[row]) / BAR_WIDTH;
		const to = pixelOf(sight, rows.start[row] + (rows.flags[row] & ROW_IS_SUM ? source.sumStep : 1)) / BAR_WIDTH;
		for (let bar = Math.max(0, Math.floor(from)); bar < Math.min(length, to); bar++) {
			const count = (rows.count[row] * (Math.min(to, bar + 1) - Math.max(from, bar))) / (to - from);
			byEvent[rows.event[row]][bar] += count;
			totals[bar] += count;
		}
	}
	return { byColor, totals };
}

/** They are scaled to the lane's highest. @param {CanvasRenderingContext2D} pen @param {Scene} scene */
function paintBars(pen, scene) {
	const { barsTop, levelsTop } = scene.placed,
		{ byColor, totals } = countBars(scene);
	const tops = new Float64Array(totals.length).fill(levelsTop - 1),
		scale = (levelsTop - 1 - barsTop) / Math.max(...totals);
	for (const [color, counts] of byColor) {
		pen.fillStyle = color;
		counts.forEach((count, bar) => {
			if (!count) return;
			const height = (Math.max(2, totals[bar] * scale) * count) / totals[bar];
			tops[bar] -= height;
			pen.fillRect(bar * BAR_WIDTH, tops[bar], BAR_WIDTH, height);
		});
	}
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} title
 * @param {number} left
 * @param {number} top
 * @param {number} width
 */
function paintTitle(pen, title, left, top, width) {
	pen.save();
	pen.beginPath();
	pen.rect(left, top, width - 2, LEVEL_HEIGHT);
	pen.clip();
	pen.fillStyle = TITLE_COLOR;
	pen.fillText(title, left + 3, top + LEVEL_HEIGHT / 2);
	pen.restore();
}

/** @param {CanvasRenderingContext2D} pen @param {Scene} scene */
function paintLevels(pen, { placed: { lane, levelsTop, levelCount }, sight, passes }) {
	const paintedUpTo = new Float64Array(levelCount);
	for (const row of lane.rows) {
		const level = rowLevels[row];
		if (!hasLevel(row) || level >= levelCount || (passes && !passes[row])) continue;
		const left = Math.max(0, pixelOf(sight, rows.start[row]));
		const right = Math.min(sight.width, pixelOf(sight, rows.start[row] + rows.duration[row]));
		if (left > right || right < paintedUpTo[level]) continue;
		const width = Math.max(1, right - left - 0.5),
			top = levelsTop + level * LEVEL_HEIGHT;
		pen.fillStyle =
			rows.flags[row] & ROW_IS_SLICE
				? `hsl(${nameHash(rowTitle(row)) % 360} 60% 72%)`
				: eventColors[rows.event[row]];
		pen.fillRect(left, top, width, LEVEL_HEIGHT - 1);
		paintedUpTo[level] = left + width;
		if (width >= TITLE_PIXELS_MIN) paintTitle(pen, rowTitle(row), left, top, width);
	}
}

/** @param {Scene} scene */
export function paintLane(scene) {
	const canvas = element("canvas"),
		{ lane, height } = scene.placed,
		pen = penFor(canvas, scene.sight.width, height - 1);
	if (lane.hasStates) paintStates(pen, scene);
	if (lane.hasBars) paintBars(pen, scene);
	paintLevels(pen, scene);
	return canvas;
}

/**
 * The top and the height of the part of its lane that a row is painted in.
 * @param {PlacedLane} placed
 * @param {number} row
 */
export function bandOfRow({ barsTop, levelsTop, levelCount }, row) {
	if (row < 0 || isWaitRow(row)) return [STATES_TOP, STATES_HEIGHT];
	return hasLevel(row)
		? [levelsTop + Math.min(rowLevels[row], levelCount - 1) * LEVEL_HEIGHT, LEVEL_HEIGHT - 1]
		: [barsTop, levelsTop - barsTop];
}

/**
 * The row under a point of the lane, or the nearest within reach; or -1.
 * @param {Scene} scene
 * @param {number} x
 * @param {number} y
 */
export function rowNear({ placed, sight, passes }, x, y) {
	const { barsTop, levelsTop, lane } = placed,
		level = Math.floor((y - levelsTop) / LEVEL_HEIGHT);
	let nearest = -1,
		least = REACH_PIXELS;
	for (const row of lane.rows) {
		const left = pixelOf(sight, rows.start[row]);
		if (left > x + least) break;
		const isInBand =
			y < barsTop ? isWaitRow(row) : level < 0 ? isInBars(row) : hasLevel(row) && rowLevels[row] === level;
		const distance = Math.max(
			0,
			left - x,
			x - (y >= barsTop && level < 0 ? left : pixelOf(sight, rows.start[row] + rows.duration[row])),
		);
		if (isInBand && distance <= least && (!passes || passes[row])) [nearest, least] = [row, distance];
	}
	return nearest;
}
