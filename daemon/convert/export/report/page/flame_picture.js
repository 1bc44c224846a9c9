// Paints the flame graph. A frame that has room for its name is an element, so that the name is text. The others can
// be tens of thousands, which only a canvas draws fast enough to follow a drag.
import { byId, element, penFor, setChildren } from "./elements.js";
import { nodes } from "./nodes.js";
import { source } from "./source.js";

/** @import { Frame } from "./flame_tree.js" */
/**
 * @typedef {{frame: Frame, left: number, width: number}} PlacedFrame
 *
 * @typedef {object} FlameLook
 * @property {Frame} current
 * @property {boolean[]} matches For each name.
 * @property {(frame: Frame) => string[]} colorsOf One, or two for the parts of its amount.
 * @property {number} top Of what is in sight.
 * @property {number} height
 */

export const FRAME_HEIGHT = 17;
const NAME_PIXELS_MIN = 24,
	ALWAYS_NAMED_LEVELS = 50,
	FOUND_COLOR = "#ee8cff";

/** @param {PlacedFrame} placed @param {FlameLook} look */
function makeFrame({ frame, left, width }, { current, matches, colorsOf }) {
	const name = nodes.name[frame.node],
		{ rest, waiting } = frame.amount,
		[lower, upper] = matches[name] ? [FOUND_COLOR] : colorsOf(frame);
	const background = upper
		? `linear-gradient(to top, ${lower} ${(100 * rest) / (rest + waiting)}%, ${upper} 0)`
		: lower;
	const made = element(
		"div",
		{ className: `frame${matches[name] ? " found" : ""}${frame === current ? " current" : ""}` },
		width < NAME_PIXELS_MIN ? "" : source.names[name][0],
	);
	Object.assign(made.style, {
		top: `${frame.depth * FRAME_HEIGHT}px`,
		left: `${left}px`,
		width: `${width}px`,
		background,
	});
	return made;
}

/**
 * It has the colour of its larger part.
 * @param {CanvasRenderingContext2D} pen
 * @param {PlacedFrame} placed
 * @param {FlameLook} look
 */
function paintNarrowFrame(pen, { frame, left, width }, { matches, colorsOf, top }) {
	const colors = matches[nodes.name[frame.node]] ? [FOUND_COLOR] : colorsOf(frame);
	pen.fillStyle = frame.amount.waiting > frame.amount.rest ? colors[colors.length - 1] : colors[0];
	pen.fillRect(left, frame.depth * FRAME_HEIGHT - top, width - 0.5, FRAME_HEIGHT - 1);
}

/** @param {PlacedFrame[][]} levels @param {FlameLook} look */
export function paintFrames(levels, look) {
	const { top, current } = look,
		content = byId("frame-content"),
		canvas = element("canvas"),
		made = [];
	const pen = penFor(canvas, levels[0]?.[0].width ?? 1, Math.min(look.height, levels.length * FRAME_HEIGHT - top));
	canvas.style.top = `${top}px`;
	for (const [depth, level] of levels.entries()) {
		const isInSight = (depth + 1) * FRAME_HEIGHT > top && depth * FRAME_HEIGHT < top + look.height;
		for (const placed of isInSight || depth < ALWAYS_NAMED_LEVELS ? level : []) {
			if (placed.width >= NAME_PIXELS_MIN || placed.frame === current) made.push(makeFrame(placed, look));
			else if (isInSight) paintNarrowFrame(pen, placed, look);
		}
	}
	setChildren(
		content,
		levels.length
			? [canvas, ...made]
			: [element("p", { className: "quiet" }, "Nothing of this measure is selected.")],
	);
}
