// The part of the time that the timeline shows, and where a time lies in it.
import { changeView, view } from "./address.js";
import { byId } from "./elements.js";
import { memo } from "./memo.js";
import { extent, rowCount, rows, timeOrder } from "./rows.js";
import { currentRange, parseSeconds } from "./selection.js";
import { source } from "./source.js";
import { secondsText } from "./text.js";

/** @typedef {{start: number, end: number, width: number}} Sight The width is in pixels. */

const SIGHT_LENGTH_MIN = 100,
	STRAY_ROWS_SHARE = 0.001;

/** Adds margins, so that a drag can take in the first and the last event. @param {{start: number, end: number}} time */
export function withMargins({ start, end }, share = 0.01) {
	const margin = Math.max(SIGHT_LENGTH_MIN / 2, (end - start) * share);
	return { start: Math.floor(start - margin), end: Math.ceil(end + margin) };
}

const wholeTime = withMargins(extent);

/** A few stray rows, long before all others, would squeeze those into a corner. */
function findOpeningTime() {
	let busyUntil = extent.start;
	for (const row of timeOrder.slice(0, 1 + rowCount * STRAY_ROWS_SHARE)) {
		if (rows.start[row] - busyUntil > (extent.end - extent.start) / 2)
			return withMargins({ start: rows.start[row], end: extent.end });
		busyUntil = Math.max(busyUntil, rows.start[row] + rows.duration[row]);
	}
	return wholeTime;
}

const openingTime = findOpeningTime();

/** The view's `zoom` that shows all. */
export const WHOLE_ZOOM = openingTime === wholeTime ? "" : "all";

const makeSight = memo(
	/** @param {string} zoom @param {number} width @returns {Sight} */ (zoom, width) => {
		const [start, end] = zoom.split("_").map(parseSeconds);
		return start < end ? { start, end, width } : { ...(zoom === WHOLE_ZOOM ? wholeTime : openingTime), width };
	},
);

export function currentSight() {
	return makeSight(view.zoom, Math.max(1, byId("ticks").clientWidth));
}

/** @param {Sight} sight @param {number} time */
export function pixelOf({ start, end, width }, time) {
	return ((time - start) / (end - start)) * width;
}

/** Gives a round time, which is short to read and to type. @param {Sight} sight @param {number} pixel */
export function timeAt({ start, end, width }, pixel) {
	const step = Math.max(source.sumStep || 10 ** Math.floor(Math.log10((end - start) / width)), 1);
	return Math.round((start + Math.min(1, Math.max(0, pixel / width)) * (end - start)) / step) * step;
}

/**
 * The view's `zoom` for a stretch of time, which is moved into the whole.
 * @param {{start: number, end: number}} time
 */
export function zoomOf({ start, end }) {
	const length = Math.max(SIGHT_LENGTH_MIN, Math.round(end - start));
	if (length >= wholeTime.end - wholeTime.start) return WHOLE_ZOOM;
	const first = Math.round(Math.min(Math.max(start, wholeTime.start), wholeTime.end - length));
	return `${secondsText(first)}_${secondsText(first + length)}`;
}

/** The view's `zoom` for the selected range; undefined if there is none, or if the sight is within it already. */
export function zoomOfRange() {
	const range = currentRange(),
		sight = currentSight();
	const wanted =
		range && withMargins({ start: Math.max(range.start, extent.start), end: Math.min(range.end, extent.end) });
	return !wanted || (sight.start >= wanted.start && sight.end <= wanted.end) ? undefined : zoomOf(wanted);
}

/** Keeps one time in its place. @param {number} time @param {number} factor Above 1 shows more. */
export function zoomAround(time, factor) {
	const { start, end } = currentSight();
	changeView({ zoom: zoomOf({ start: time - (time - start) * factor, end: time + (end - time) * factor }) }, "zoom");
}

/** @param {number} shift In nanoseconds. */
export function moveSight(shift) {
	const { start, end } = currentSight();
	changeView({ zoom: zoomOf({ start: start + shift, end: end + shift }) }, "zoom");
}
