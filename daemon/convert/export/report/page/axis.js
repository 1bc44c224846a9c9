// The times above the lanes, and the marks above those.
import { byId, element, penFor, setChildren } from "./elements.js";
import { memo } from "./memo.js";
import { pixelOf } from "./sight.js";
import { source } from "./source.js";
import { secondsText, timeText } from "./text.js";

/** @import { Sight } from "./sight.js" */

const TICK_PIXELS_MIN = 100,
	TICK_TEXT_PIXELS = 50,
	MARK_HEIGHT = 16,
	MARK_LINES_MAX = 6,
	MARK_PIXELS_MAX = 160,
	MARK_PADDING = 10;

/** @param {Sight} sight */
function makeTicks(sight) {
	const least = Math.max(1, ((sight.end - sight.start) * TICK_PIXELS_MIN) / sight.width),
		power = 10 ** Math.floor(Math.log10(least));
	const step = power * ([1, 2, 5].find(factor => factor * power >= least) ?? 10),
		first = Math.ceil(sight.start / step);
	// A tick near the end would have its time cut off.
	const end = sight.end - ((sight.end - sight.start) * TICK_TEXT_PIXELS) / sight.width;
	return Array.from({ length: Math.ceil(end / step) - first }, (_, index) => {
		const tick = element("span", {}, timeText((first + index) * step, step));
		tick.style.left = `${pixelOf(sight, (first + index) * step)}px`;
		return tick;
	});
}

/**
 * A mark takes the first line that has room for it. Those that find none are counted in a last one.
 * @param {Sight} sight
 */
function drawMarks(sight) {
	const pen = penFor(element("canvas"), 1, 1),
		made = [],
		crowded = [];
	/** @type {number[]} */
	const lineEnds = [];
	for (const [time, name] of source.marks.filter(([at]) => at >= sight.start && at <= sight.end)) {
		const x = pixelOf(sight, time),
			width = Math.min(MARK_PIXELS_MAX, Math.ceil(pen.measureText(name).width) + MARK_PADDING);
		const isFlipped = x + width > sight.width,
			left = isFlipped ? Math.max(0, x - width) : x;
		const line = [...lineEnds, 0].findIndex(end => end <= left),
			title = `${name} at ${secondsText(time)} s`;
		if (line >= MARK_LINES_MAX) {
			crowded.push(title);
			continue;
		}
		lineEnds[line] = left + width;
		made.push(element("span", { className: isFlipped ? "mark flipped" : "mark", title }, name));
		Object.assign(made[made.length - 1].style, {
			left: `${left}px`,
			top: `${line * MARK_HEIGHT}px`,
			width: `${width}px`,
		});
	}
	if (crowded.length)
		made.push(
			element(
				"span",
				{ className: "quiet crowded", title: crowded.join("\n") },
				`${crowded.length} more marks; zoom in to see them`,
			),
		);
	setChildren(byId("marks"), made);
	byId("marks").style.height = `${(lineEnds.length + Math.sign(crowded.length)) * MARK_HEIGHT}px`;
}

export const drawAxis = memo(
	/** @param {Sight} sight */ sight => {
		setChildren(byId("ticks"), makeTicks(sight));
		drawMarks(sight);
	},
);
