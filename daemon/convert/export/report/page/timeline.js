// Draws the timeline: the lanes in sight, and over them the range, the marks, what is picked and its wakers.
import { view } from "./address.js";
import { drawAxis } from "./axis.js";
import { byId, element, penFor, showLegend, showText, showValue, themeColor, threadName } from "./elements.js";
import { bandOfRow, listEventColors, paintLane } from "./lane_picture.js";
import { currentLanes, STATES_HEIGHT, STATES_TOP } from "./lanes.js";
import { LongList } from "./long_list.js";
import { eventChoices } from "./measures.js";
import { memo } from "./memo.js";
import { setContentHeight } from "./panes.js";
import { currentPick, tidOfStep, wakerOf } from "./picked.js";
import { currentFilter, currentRange, currentThread } from "./selection.js";
import { currentSight, pixelOf, WHOLE_ZOOM, zoomOfRange } from "./sight.js";
import { source } from "./source.js";
import { paintArrow, THREAD_STATES } from "./states.js";
import { stepCount, timelines, waitFacts } from "./steps.js";
import { countOf, countText } from "./text.js";
import { threadOf, threads } from "./threads.js";

/** @import { PlacedLane } from "./lanes.js" */
/** @import { Picked } from "./picked.js" */
/** @import { Sight } from "./sight.js" */

const KEPT_LANES_MAX = 200;

/** Where the keyboard is. The time is NaN until a key has moved it. */
export const cursor = { lane: 0, time: NaN };

/** @param {PlacedLane} placed */
export function sceneOf(placed) {
	return { placed, sight: currentSight(), passes: currentFilter().passes };
}

/** @param {PlacedLane} placed */
function makeLane(placed) {
	const {
			lane: { thread, depth },
			weightText,
			levelCount,
			height,
		} = placed,
		{ label, name, process, pid } = thread;
	const facts = [
		process === name ? "" : process,
		depth > levelCount ? countOf(depth - levelCount, "more level") : "",
	];
	const made = element(
		"div",
		{
			className: "lane",
			id: `lane-${thread.index}`,
			role: "option",
			ariaSelected: String(thread === currentThread()),
		},
		element(
			"div",
			{
				className: "label",
				title: `${label} of ${process} (${pid}). Click to select this thread, and to see all its levels.`,
			},
			threadName(label),
			element(
				"div",
				{ className: "quiet" },
				element("span", { className: "weight" }, weightText),
				...facts.filter(Boolean).map(fact => ` · ${fact}`),
			),
		),
		paintLane(sceneOf(placed)),
	);
	made.style.height = `${height}px`;
	return made;
}

/** Lanes are painted once for each zoom and filter, and not while a range is dragged over them. */
const laneElements = memo(
	/** @type {(lanes: PlacedLane[], sight: Sight, theme: string) => Map<number, HTMLElement>} */ (() => new Map()),
);

export const laneList = new LongList(byId("lanes"), index => {
	const kept = laneElements(currentLanes(), currentSight(), themeColor("ink"));
	if (kept.size > KEPT_LANES_MAX) kept.clear();
	const made = kept.get(index) ?? makeLane(currentLanes()[index]);
	kept.set(index, made);
	made.classList.toggle("current", index === cursor.lane);
	return made;
});

/** Its index, or -1. @param {Picked} picked */
function laneOfPick({ row, tid }) {
	return currentLanes().findIndex(({ lane: { thread } }) =>
		row < 0 ? thread.tid === tid : thread === threadOf(row),
	);
}

/** @param {CanvasRenderingContext2D} pen @param {Sight} sight @param {Picked} picked */
function paintPick(pen, sight, picked) {
	const lanes = currentLanes(),
		placed = lanes[laneOfPick(picked)],
		{ scrollTop } = laneList.box;
	/** @param {number} tid */
	const bandMiddle = tid =>
		(lanes.find(({ lane }) => lane.thread.tid === tid)?.top ?? NaN) - scrollTop + STATES_TOP + STATES_HEIGHT / 2;
	if (placed) {
		const [top, height] = bandOfRow(placed, picked.row);
		const left = Math.max(-9, pixelOf(sight, picked.start) - 1),
			right = Math.min(sight.width + 9, pixelOf(sight, picked.end) + 1);
		pen.strokeStyle = themeColor("ink");
		pen.lineWidth = 2;
		pen.strokeRect(left, placed.top - scrollTop + top, right - left, height + 1);
	}
	for (const step of picked.chain.filter(wakerOf)) {
		const from = bandMiddle(waitFacts.tasks[timelines[wakerOf(step)].task][1]),
			to = bandMiddle(tidOfStep(step));
		if (!Number.isNaN(from + to)) paintArrow(pen, sight, step, from, to);
	}
}

function drawOverlay() {
	const sight = currentSight(),
		height = laneList.box.clientHeight,
		range = currentRange(),
		picked = currentPick();
	const pen = penFor(/** @type {HTMLCanvasElement} */ (byId("overlay")), sight.width, height);
	pen.fillStyle = themeColor("quiet");
	for (const [time] of source.marks) pen.fillRect(pixelOf(sight, time), 0, 1, height);
	if (range) {
		const [left, right] = [range.start, range.end].map(time =>
			Math.min(sight.width + 1, Math.max(-1, pixelOf(sight, time))),
		);
		pen.fillStyle = themeColor("chosen");
		pen.fillRect(left, 0, right - left, height);
		pen.fillStyle = themeColor("accent");
		pen.fillRect(left, 0, 1, height);
		pen.fillRect(right - 1, 0, 1, height);
	}
	if (picked) paintPick(pen, sight, picked);
	pen.fillStyle = themeColor("accent");
	if (document.activeElement === laneList.box) pen.fillRect(pixelOf(sight, cursor.time) - 1, 0, 2, height);
}

const layOutLanes = memo(
	/** @param {PlacedLane[]} lanes */ lanes => {
		const height = lanes.reduce((sum, lane) => sum + lane.height, 0);
		laneList.setItems(lanes.length, index => lanes[index]?.top ?? height);
		setContentHeight("timeline", height);
		cursor.lane = Math.max(0, Math.min(cursor.lane, lanes.length - 1));
		showText(
			"lane-count",
			(lanes.length < threads.length ? `${countText(lanes.length)} of ` : "") + countOf(threads.length, "thread"),
		);
	},
);

const revealLane = memo(
	/** @param {Picked | null} picked @param {import("./threads.js").Thread | undefined} thread */ (picked, thread) => {
		const index = picked ? laneOfPick(picked) : currentLanes().findIndex(({ lane }) => lane.thread === thread);
		if (index >= 0) laneList.reveal((cursor.lane = index));
	},
);

export function drawTimeline() {
	const lanes = currentLanes();
	showValue("thread-search", view.threads);
	showValue("order", view.order === "id" ? "id" : "");
	// A button that is really disabled would lose the keyboard.
	byId("zoom-out").ariaDisabled = byId("zoom-all").ariaDisabled = String(view.zoom === WHOLE_ZOOM);
	byId("zoom-in").textContent = zoomOfRange() === undefined ? "Zoom in" : "Zoom to range";
	laneList.box.classList.toggle("has-range", currentRange() !== null);
	layOutLanes(lanes);
	revealLane(currentPick(), currentThread());
	drawAxis(currentSight());
	laneList.draw();
	laneList.box.setAttribute(
		"aria-activedescendant",
		lanes.length ? `lane-${lanes[cursor.lane].lane.thread.index}` : "",
	);
	drawOverlay();
}

export function startTimeline() {
	const hasWaits = [...eventChoices.values()].some(({ events }) => source.events[events[0]].role === "wait");
	const states = stepCount ? THREAD_STATES : THREAD_STATES.slice(hasWaits ? 1 : THREAD_STATES.length);
	showLegend("legend", [
		...states.map(/** @returns {[string, string]} */ name => [name, `var(--${name})`]),
		...listEventColors(),
	]);
	for (const type of ["scroll", "focus", "blur"]) laneList.box.addEventListener(type, drawOverlay);
}
