// What the pointer, the wheel, the keys and the buttons do in the timeline.
import { bindInput, changeView, endGesture, view } from "./address.js";
import { bindKeys, byId, followPointer } from "./elements.js";
import { rowNear } from "./lane_picture.js";
import { currentLanes, rowTitle } from "./lanes.js";
import { countWhile } from "./memo.js";
import { pickingRow, pickingStep } from "./picked.js";
import { ROW_HAS_SPAN, rows } from "./rows.js";
import { currentFilter, currentRange, currentRow } from "./selection.js";
import { currentSight, moveSight, pixelOf, timeAt, WHOLE_ZOOM, zoomAround, zoomOfRange } from "./sight.js";
import { longestWaitBetween, timelinesOf } from "./steps.js";
import { durationText, secondsText } from "./text.js";
import { cursor, drawTimeline, laneList, sceneOf } from "./timeline.js";

/** @import { PlacedLane } from "./lanes.js" */

const CLICK_PIXELS = 4,
	CURSOR_STEPS = 50,
	ZOOM_FACTOR = 2,
	WHEEL_PIXELS_PER_DOUBLING = 200,
	PAGE_LANES = 8;

/** Where a range that is made with the keys began. */
let rangeAnchor = NaN;

/** The lane under the pointer, and the place in it. A label lies at a negative x. @param {MouseEvent} event */
function locate({ clientX, clientY }) {
	const y = clientY - laneList.box.getBoundingClientRect().top,
		index = laneList.indexAt(y);
	/** @type {PlacedLane | undefined} */
	const placed = currentLanes()[index];
	return {
		index,
		placed,
		x: clientX - byId("ticks").getBoundingClientRect().left,
		y: y + laneList.box.scrollTop - (placed?.top ?? 0),
	};
}

/** @param {number} row */
function describeRow(row) {
	const length = rows.flags[row] & ROW_HAS_SPAN ? `, for ${durationText(rows.duration[row])}` : "";
	return `${rowTitle(row)} at ${secondsText(rows.start[row])} s${length}`;
}

/** @param {string} text */
function showPointed(text) {
	byId("timeline-status").textContent = text;
}

/** @param {PlacedLane} placed */
function toggleThread({ lane: { thread } }) {
	changeView({ thread: view.thread === thread.key ? "" : thread.key });
}

/** @param {number} first @param {number} second */
function selectBetween(first, second) {
	const [from, to] =
		first === second ? ["", ""] : [Math.min(first, second), Math.max(first, second)].map(secondsText);
	changeView({ from, to }, "range");
}

/** @param {PlacedLane} placed @param {number} x @param {number} y */
function pickAt(placed, x, y) {
	const row = rowNear(sceneOf(placed), x, y),
		time = timeAt(currentSight(), x);
	const step =
		row < 0 && y < placed.barsTop ? longestWaitBetween(timelinesOf(placed.lane.thread.tid), time, time + 1) : -1;
	changeView(step < 0 ? pickingRow(row) : pickingStep(step));
}

/** @param {PointerEvent} down */
function followPress(down) {
	const { index, placed, x, y } = locate(down),
		from = timeAt(currentSight(), x);
	let isDrag = false;
	// Further right is the scroll bar.
	if (down.button || x > currentSight().width) return;
	endGesture();
	followPointer(
		laneList.box,
		down,
		move => {
			isDrag ||= x >= 0 && Math.abs(move.clientX - down.clientX) >= CLICK_PIXELS;
			if (isDrag) selectBetween(from, timeAt(currentSight(), locate(move).x));
		},
		isCancelled => {
			endGesture();
			if (isDrag || isCancelled || !placed) return;
			Object.assign(cursor, { lane: index, time: NaN });
			if (x < 0) toggleThread(placed);
			else pickAt(placed, x, y);
		},
	);
}

/** @param {PointerEvent} move */
function followHover(move) {
	const { placed, x, y } = locate(move),
		row = placed && x >= 0 && !move.buttons ? rowNear(sceneOf(placed), x, y) : -1;
	showPointed(row < 0 ? "" : describeRow(row));
}

/** @param {WheelEvent} wheel */
function followWheel(wheel) {
	const sight = currentSight();
	if (wheel.ctrlKey || wheel.metaKey)
		zoomAround(timeAt(sight, locate(wheel).x), ZOOM_FACTOR ** (wheel.deltaY / WHEEL_PIXELS_PER_DOUBLING));
	else if (wheel.shiftKey || Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY))
		moveSight(((wheel.deltaX || wheel.deltaY) * (sight.end - sight.start)) / sight.width);
	else return;
	wheel.preventDefault();
}

/** Until it has been moved, and when it is out of sight, it is at the left. */
function cursorTime() {
	const sight = currentSight();
	return cursor.time >= sight.start && cursor.time <= sight.end ? cursor.time : timeAt(sight, 0);
}

/** @param {number} direction @param {KeyboardEvent} key */
function moveCursor(direction, key) {
	const before = cursorTime(),
		sight = currentSight(),
		shift = (direction * (sight.end - sight.start)) / CURSOR_STEPS;
	if (before + shift < sight.start || before + shift > sight.end) moveSight(shift);
	cursor.time = timeAt(currentSight(), pixelOf(currentSight(), before + shift));
	if (!key.shiftKey || !currentRange() || Number.isNaN(rangeAnchor)) rangeAnchor = key.shiftKey ? before : NaN;
	if (key.shiftKey) selectBetween(rangeAnchor, cursor.time);
	showPointed(`${secondsText(cursor.time)} s`);
	drawTimeline();
}

/** @param {number} count */
function moveLane(count) {
	cursor.lane = Math.max(0, Math.min(currentLanes().length - 1, cursor.lane + count));
	laneList.reveal(cursor.lane);
	drawTimeline();
}

/** Picks the lane's row after or before the picked one, or else the cursor. @param {number} direction */
function pickNeighbour(direction) {
	const { passes } = currentFilter(),
		own = currentLanes()[cursor.lane]?.lane.rows ?? [],
		time = cursorTime();
	let index = rows.start[currentRow()] === time ? own.indexOf(currentRow()) : -1;
	index =
		index < 0
			? countWhile(own.length, other => rows.start[own[other]] < time) - Number(direction < 0)
			: index + direction;
	while (passes && index in own && !passes[own[index]]) index += direction;
	if (!(index in own)) return;
	const { start, end } = currentSight();
	cursor.time = rows.start[own[index]];
	if (cursor.time < start || cursor.time > end) moveSight(cursor.time - (start + end) / 2);
	changeView(pickingRow(own[index]), "pick");
	showPointed(describeRow(own[index]));
}

/** To the range, and from there on further in. */
function zoomIn() {
	const sight = currentSight(),
		zoom = zoomOfRange();
	endGesture();
	if (zoom === undefined) zoomAround((sight.start + sight.end) / 2, 1 / ZOOM_FACTOR);
	else changeView({ zoom });
}

export function startTimelineInput() {
	const { box } = laneList;
	box.onpointerdown = followPress;
	box.onpointermove = followHover;
	box.onpointerleave = () => showPointed("");
	box.addEventListener("wheel", followWheel, { passive: false });
	bindKeys(box, {
		ArrowUp: () => moveLane(-1),
		ArrowDown: () => moveLane(1),
		PageUp: () => moveLane(-PAGE_LANES),
		PageDown: () => moveLane(PAGE_LANES),
		Home: () => moveLane(-Infinity),
		End: () => moveLane(Infinity),
		ArrowLeft: key => moveCursor(-1, key),
		ArrowRight: key => moveCursor(1, key),
		Enter: () =>
			currentLanes()
				.slice(cursor.lane, cursor.lane + 1)
				.forEach(toggleThread),
		n: () => pickNeighbour(1),
		p: () => pickNeighbour(-1),
		"+": () => zoomAround(cursorTime(), 1 / ZOOM_FACTOR),
		"-": () => zoomAround(cursorTime(), ZOOM_FACTOR),
		Escape: () => changeView({ from: "", to: "", ...pickingRow(-1) }),
	});
	bindInput("thread-search", "threads");
	bindInput("order", "order");
	byId("zoom-in").onclick = zoomIn;
	byId("zoom-out").onclick = () => zoomAround((currentSight().start + currentSight().end) / 2, ZOOM_FACTOR);
	byId("zoom-all").onclick = () => changeView({ zoom: WHOLE_ZOOM });
}
