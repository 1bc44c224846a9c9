// A lane for each thread: bars for how many records there are, and beneath them its calls and waits.
import { data, eventCounts, extent, hasDurations, presentEvents, rows, threadCells, threads, timeStep } from "./data.js";
import { byId, element, inputById, LongList, setChildren } from "./elements.js";
import { pickRow, selection, selectionEvents, setScope } from "./selection.js";
import { durationText, timeText } from "./text.js";

/** @import { Row, Sum } from "./data.js" */
/** @typedef {{thread: number, rows: Row[], cells: Sum[], picture: HTMLCanvasElement | null}} Lane */

const LANE_HEIGHT = 30, BARS_HEIGHT = hasDurations ? 14 : 28, BAR_WIDTH = 2, CLICK_PIXELS = 4;
const CALL_BAND = { top: 15, height: 8 }, WAIT_BAND = { top: 24, height: 4 };
const EVENT_COLORS = ["#3b82f6", "#f97316", "#10b981", "#a855f7", "#ef4444", "#06b6d4", "#ca8a04", "#ec4899"];
const OTHER_COLOR = "#94a3b8";

/** For the most frequent events. */
const eventColors = new Map([...presentEvents].sort((a, b) => eventCounts[b] - eventCounts[a])
	.slice(0, EVENT_COLORS.length).map((event, index) => [event, EVENT_COLORS[index]]));
/** @type {Lane[]} */
const lanes = threads.map((_, thread) => ({ thread, rows: [], cells: [], picture: null }));
/** With margins, so that a drag can take in the first and the last event. */
const wholeTime = { start: 1.01 * extent.start - 0.01 * extent.end, end: 1.01 * extent.end - 0.01 * extent.start };
/** The part of the time that is in sight, and its width in pixels. */
const sight = { ...wholeTime, width: 1 };
/** @type {import("./selection.js").TimeRange | null} */
let dragged = null;

/** @param {number} time */
function pixelOf(time) {
	return (time - sight.start) / (sight.end - sight.start) * sight.width;
}

/** @param {number} clientX */
function timeAt(clientX) {
	const share = (clientX - byId("ticks").getBoundingClientRect().left) / sight.width;
	return sight.start + Math.min(1, Math.max(0, share)) * (sight.end - sight.start);
}

function laneCanvas() {
	const canvas = element("canvas", {
		width: Math.max(1, sight.width * devicePixelRatio),
		height: (LANE_HEIGHT - 1) * devicePixelRatio,
	});
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	pen.scale(devicePixelRatio, devicePixelRatio);
	return { canvas, pen };
}

/** The records of each event in each bar. A cell is spread over the bars that it covers. @param {Lane} lane */
function countBars(lane) {
	const length = Math.ceil(sight.width / BAR_WIDTH);
	/** @type {Map<number, Float64Array>} */
	const bars = new Map();
	/** @param {Sum} sum @param {number} width */
	const add = (sum, width) => {
		const from = pixelOf(sum.time) / BAR_WIDTH, to = pixelOf(sum.time + width) / BAR_WIDTH;
		const counts = bars.get(sum.event) ?? new Float64Array(length);
		bars.set(sum.event, counts);
		for (let bar = Math.max(0, Math.floor(from)); bar < Math.min(length, to); bar++)
			counts[bar] += sum.count * (Math.min(to, bar + 1) - Math.max(from, bar)) / (to - from);
	};
	lane.rows.forEach(row => add(row, 1));
	lane.cells.forEach(cell => add(cell, data.byThread.width));
	return { bars, length };
}

/** @param {CanvasRenderingContext2D} pen @param {Lane} lane */
function paintBars(pen, lane) {
	const { bars, length } = countBars(lane);
	const totals = new Float64Array(length), tops = new Float64Array(length).fill(BARS_HEIGHT);
	bars.forEach(counts => counts.forEach((count, bar) => totals[bar] += count));
	const highest = Math.max(...totals);
	for (const [event, counts] of bars) {
		pen.fillStyle = eventColors.get(event) ?? OTHER_COLOR;
		counts.forEach((count, bar) => {
			if (!count)
				return;
			const height = Math.max(2, totals[bar] / highest * (BARS_HEIGHT - 2)) * count / totals[bar];
			tops[bar] -= height;
			pen.fillRect(bar * BAR_WIDTH, tops[bar], BAR_WIDTH, height);
		});
	}
}

/** @param {Row} row */
function bandOf(row) {
	return data.events[row.event].isWait ? WAIT_BAND : CALL_BAND;
}

/** @param {CanvasRenderingContext2D} pen @param {Lane} lane */
function paintSlices(pen, lane) {
	const paintedUpTo = new Map([[CALL_BAND, 0], [WAIT_BAND, 0]]);
	pen.globalAlpha = 0.65;
	for (const row of lane.rows) {
		const band = bandOf(row), left = Math.max(0, pixelOf(row.time));
		const right = Math.min(sight.width, pixelOf(row.time + row.duration));
		if (row.duration < 0 || left > right || right < (paintedUpTo.get(band) ?? 0))
			continue;
		const width = Math.max(1, right - left - 0.5);
		pen.fillStyle = eventColors.get(row.event) ?? OTHER_COLOR;
		pen.fillRect(left, band.top, width, band.height);
		paintedUpTo.set(band, left + width);
	}
}

/** The records are painted once for each zoom, since a drag repaints what lies over them. @param {Lane} lane */
function paintLane(lane) {
	if (!lane.picture) {
		const { canvas, pen } = laneCanvas();
		paintBars(pen, lane);
		paintSlices(pen, lane);
		lane.picture = canvas;
	}
	const { canvas, pen } = laneCanvas(), range = dragged ?? selection.range, { row } = selection;
	const style = getComputedStyle(document.body);
	pen.drawImage(lane.picture, 0, 0, sight.width, LANE_HEIGHT - 1);
	pen.fillStyle = pen.strokeStyle = style.color;
	for (const [time] of data.marks)
		pen.fillRect(pixelOf(time), 0, 0.5, LANE_HEIGHT);
	if (row?.thread === lane.thread) {
		const left = Math.max(-9, pixelOf(row.time) - 1);
		const right = Math.min(sight.width + 9, pixelOf(row.time + Math.max(0, row.duration)) + 1);
		pen.strokeRect(left, 0.5, right - left, LANE_HEIGHT - 2);
	}
	if (range) {
		const [left, right] = [range.start, range.end].map(time => Math.min(sight.width, Math.max(0, pixelOf(time))));
		pen.fillStyle = style.getPropertyValue("--chosen");
		pen.fillRect(left, 0, right - left, LANE_HEIGHT);
		pen.fillStyle = style.getPropertyValue("--accent");
		pen.fillRect(left, 0, 1, LANE_HEIGHT);
		pen.fillRect(right - 1, 0, 1, LANE_HEIGHT);
	}
	return canvas;
}

/** The shortest row under a click, else the nearest within reach. @param {Lane} lane @param {number} time */
function rowNear(lane, time) {
	const reach = CLICK_PIXELS * (sight.end - sight.start) / sight.width;
	let best = null, least = Infinity;
	for (const row of lane.rows) {
		const duration = Math.max(0, row.duration);
		const distance = Math.max(0, row.time - time, time - row.time - duration);
		const cost = distance + reach * duration / (extent.end - extent.start);
		if (distance <= reach && cost < least)
			[best, least] = [row, cost];
	}
	return best;
}

/** @param {Lane} lane @param {PointerEvent} down @param {() => void} redraw */
function followDrag(lane, down, redraw) {
	const from = timeAt(down.clientX), following = new AbortController(), { signal } = following;
	// The lane's own elements are replaced as it is drawn.
	byId("lanes").setPointerCapture(down.pointerId);
	addEventListener("pointermove", ({ clientX }) => {
		if (!dragged && Math.abs(clientX - down.clientX) < CLICK_PIXELS)
			return;
		const first = Math.floor(Math.min(from, timeAt(clientX)) / timeStep);
		const last = Math.floor(Math.max(from, timeAt(clientX)) / timeStep);
		dragged = { start: first * timeStep, end: (last + 1) * timeStep };
		redraw();
	}, { signal });
	addEventListener("lostpointercapture", () => following.abort(), { signal });
	addEventListener("pointercancel", () => {
		following.abort();
		dragged = null;
		redraw();
	}, { signal });
	addEventListener("pointerup", () => {
		const range = dragged;
		following.abort();
		dragged = null;
		if (range)
			setScope({ range });
		else
			pickRow(rowNear(lane, from));
	}, { signal });
}

/** @param {Lane} lane @param {() => void} redraw */
function laneElement(lane, redraw) {
	const { label, name, process, pid } = threads[lane.thread], isChosen = selection.thread === lane.thread;
	const canvas = paintLane(lane);
	canvas.onpointerdown = event => event.button || followDrag(lane, event, redraw);
	canvas.onpointermove = event => {
		const row = rowNear(lane, timeAt(event.clientX));
		canvas.title = row ? data.events[row.event].name + (row.duration < 0 ? "" : `, ${durationText(row.duration)}`) : "";
	};
	return element("div", { className: "lane" }, element("button", {
		title: `${label} of ${process} (${pid}). Click to show this thread alone.`,
		ariaPressed: String(isChosen),
		onclick: () => setScope({ thread: isChosen ? null : lane.thread }),
	}, label, element("span", { className: "quiet" }, process === name ? "" : ` ${process}`)), canvas);
}

function drawTicks() {
	const least = Math.max(1, (sight.end - sight.start) * 110 / sight.width);
	const power = 10 ** Math.floor(Math.log10(least));
	const step = power * ([1, 2, 5].find(factor => factor * power >= least) ?? 10);
	/** @param {number} time @param {string} text @param {string} className */
	const tick = (time, text, className) => {
		const made = element("span", { className, title: text }, text);
		made.style.left = `${pixelOf(time)}px`;
		return made;
	};
	const first = Math.ceil(sight.start / step);
	const times = Array.from({ length: Math.ceil(sight.end / step) - first }, (_, index) => (first + index) * step);
	setChildren(byId("ticks"), [
		...times.map(time => tick(time, timeText(time, step), "")),
		...data.marks.filter(([time]) => time >= sight.start && time <= sight.end)
			.map(([time, name]) => tick(time, name, "mark")),
	]);
}

function drawLegend() {
	const entries = [...eventColors].map(([event, color]) => [data.events[event].name.replace(/^.*:sys_enter_/, ""), color]);
	if (presentEvents.length > entries.length)
		entries.push(["others", OTHER_COLOR]);
	setChildren(byId("legend"), entries.map(([name, color]) => {
		const swatch = element("i");
		swatch.style.background = color;
		return element("span", {}, swatch, name);
	}));
}

function drawRangeBar() {
	const range = dragged ?? selection.range, length = range ? range.end - range.start : 0;
	byId("range").textContent = range
		? `${timeText(range.start, length / 100)} to ${timeText(range.end, length / 100)} (${durationText(length)})`
		: "Drag to select a range; click an event or a thread";
	inputById("zoom-in").disabled = !range;
	inputById("reset").disabled = !range && selection.thread === null;
}

export function startTimeline() {
	rows.forEach(row => lanes[row.thread].rows.push(row));
	threadCells.forEach(cell => lanes[cell.thread].cells.push(cell));
	// Processes come in the order of their first events, each with its threads by id.
	const places = new Map([...new Set(threads.map(({ pid }) => pid))].map((pid, place) => [pid, place]));
	/** @param {Lane} lane */
	const placeOf = lane => places.get(threads[lane.thread].pid) ?? 0;
	lanes.sort((a, b) => placeOf(a) - placeOf(b) || threads[a.thread].tid - threads[b.thread].tid);

	const list = new LongList(byId("lanes"), LANE_HEIGHT, index => laneElement(lanes[index], redraw));
	function redraw() {
		drawRangeBar();
		list.draw(lanes.length);
	}
	/** @param {import("./selection.js").TimeRange} range */
	function show({ start, end }) {
		Object.assign(sight, { start, end, width: Math.max(1, byId("ticks").clientWidth) });
		lanes.forEach(lane => lane.picture = null);
		drawTicks();
		redraw();
	}
	drawLegend();
	byId("zoom-in").onclick = () => show(selection.range ?? wholeTime);
	byId("reset").onclick = () => {
		setScope({ range: null, thread: null });
		show(wholeTime);
	};
	selectionEvents.addEventListener("scope", redraw);
	selectionEvents.addEventListener("pick", redraw);
	addEventListener("resize", () => show(sight));
	show(wholeTime);
}
