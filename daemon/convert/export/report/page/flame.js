// Draws the flame graph of the selected rows, with the root at the top, and lets the pointer and the keys move in it.
import { bindInput, changeView, view } from "./address.js";
import { bindKeys, byId, inputById, showLegend, showText, showValue } from "./elements.js";
import { FRAME_HEIGHT, paintFrames } from "./flame_picture.js";
import { describeFrame, flameAmountText, frameColorer, listFrameColors } from "./flame_style.js";
import { FlameTree, pathOf } from "./flame_tree.js";
import { measures } from "./measures.js";
import { memo } from "./memo.js";
import { setContentHeight } from "./panes.js";
import { rows } from "./rows.js";
import { currentMeasure, currentSelection } from "./selection.js";
import { source } from "./source.js";
import { amountText, countText } from "./text.js";

/** @import { Frame } from "./flame_tree.js" */
/** @import { Measure } from "./measures.js" */
/** @import { PlacedFrame } from "./flame_picture.js" */

const FRAME_PIXELS_MIN = 1.5;

/** The frame that the keyboard is at, by its path, which outlasts a change of the selection. @type {number[]} */
let currentPath = [];
/** The pane grows with the graph but never shrinks, so that the page keeps still under a drag. */
let tallestFlame = 0;

const makeFlameTree = memo(
	/** @param {import("./selection.js").Selection} selection @param {Measure} measure @param {boolean} isInverted */
	(selection, measure, isInverted) => new FlameTree(selection, measure, isInverted),
);

function currentTree() {
	return makeFlameTree(currentSelection(), currentMeasure(), view.invert === "1");
}

function focusedFrame() {
	return currentTree().frameAt(view.focus.split(".").filter(Boolean).map(Number));
}

/** A text in quotes must be the whole name. */
const matchNames = memo(
	/** @param {string} search */ search => {
		const [, whole] = /^"(.+)"$/.exec(search.trim()) ?? [],
			part = search.trim().toLowerCase();
		return source.names.map(
			([name], index) => index > 0 && part !== "" && (whole ? name === whole : name.toLowerCase().includes(part)),
		);
	},
);

const searchTree = memo(
	/** @param {FlameTree} tree @param {string} search */
	(tree, search) => (search.trim() ? tree.search(matchNames(search)) : null),
);

/**
 * The frames of each depth, from left to right. Those on the way to a search's match are there however narrow they are.
 */
const placeFrames = memo(
	/** @param {FlameTree} tree @param {Frame} focus @param {Frame | null} match @param {number} fullWidth */
	(tree, focus, match, fullWidth) => {
		/** @type {PlacedFrame[][]} */
		const levels = [];
		const toMatch = new Set(),
			scale = fullWidth / focus.amount.size;
		for (let frame = match; frame; frame = frame.parent) toMatch.add(frame);
		for (let /** @type {Frame | null} */ frame = focus; frame?.amount.size; frame = frame.parent)
			levels[frame.depth] = [{ frame, left: 0, width: fullWidth }];
		for (let depth = focus.depth; levels[depth]; depth++) {
			for (const parent of levels[depth]) {
				let { left } = parent;
				for (const frame of tree.childrenOf(parent.frame)) {
					const width = frame.amount.size * scale,
						shown = Math.max(width, 2 * FRAME_PIXELS_MIN * Number(toMatch.has(frame)));
					if (shown >= FRAME_PIXELS_MIN)
						(levels[depth + 1] ??= []).push({
							frame,
							left: Math.min(left, fullWidth - shown),
							width: shown,
						});
					left += width;
				}
			}
		}
		return levels;
	},
);

function currentLevels() {
	const tree = currentTree();
	return placeFrames(tree, focusedFrame(), searchTree(tree, view.search)?.first ?? null, byId("frames").clientWidth);
}

/** @param {Frame} frame */
function focusFrame(frame) {
	currentPath = pathOf(frame);
	changeView({ focus: currentPath.join(".") });
}

/** @param {Frame} frame */
function showFrame(frame) {
	byId("flame-status").textContent = describeFrame(currentTree(), frame);
}

/** The frame under the pointer. @param {MouseEvent} event */
function frameUnder({ clientX, clientY }) {
	const { left, top } = byId("frame-content").getBoundingClientRect(),
		x = clientX - left;
	return currentLevels()[Math.floor((clientY - top) / FRAME_HEIGHT)]?.findLast(
		placed => placed.left <= x && x < placed.left + placed.width,
	)?.frame;
}

const drawFrames = memo(
	/**
	 * @param {PlacedFrame[][]} levels
	 * @param {Frame} current
	 * @param {boolean[]} matches
	 * @param {number} top
	 * @param {number} height
	 */
	(levels, current, matches, top, height) => {
		paintFrames(levels, { current, matches, colorsOf: frameColorer(currentMeasure()), top, height });
		showFrame(current);
	},
);

function drawVisibleFrames() {
	const { scrollTop, clientHeight } = byId("frames");
	drawFrames(currentLevels(), currentTree().frameAt(currentPath), matchNames(view.search), scrollTop, clientHeight);
}

/** Makes it the current one, and scrolls to it. @param {Frame | null | undefined} frame */
function goToFrame(frame) {
	if (!frame) return;
	const box = byId("frames"),
		top = frame.depth * FRAME_HEIGHT;
	currentPath = pathOf(frame);
	if (top < box.scrollTop || top + FRAME_HEIGHT > box.scrollTop + box.clientHeight)
		box.scrollTop = top - box.clientHeight / 2;
	drawVisibleFrames();
}

/** To the search's first match, or else to the frame that is zoomed to. */
const followSearch = memo(
	/** @type {(search: string, focus: string, invert: string) => void} */ (
		() => {
			const match = searchTree(currentTree(), view.search)?.first;
			goToFrame(
				currentLevels()[match?.depth ?? 0]?.some(({ frame }) => frame === match) ? match : focusedFrame(),
			);
		}
	),
);

/** For an empty graph, offers the first measure that has any of the selected rows. */
function offerMeasure() {
	const { states } = currentSelection(),
		isEmpty = !currentLevels().length;
	const selectedEvents = new Set(isEmpty ? rows.event.filter((_, row) => states[row]) : []);
	const other = measures.find(
		measure => measure !== currentMeasure() && measure.events.some(event => selectedEvents.has(event)),
	);
	showText("other-measure", other ? `Show ${other.label}` : "");
	byId("other-measure").onclick = () => {
		changeView({ measure: other?.label });
		byId("frames").focus();
	};
}

const drawFlameLegend = memo(
	/** @param {Measure} measure */ measure => showLegend("flame-legend", listFrameColors(measure)),
);

export function drawFlame() {
	const tree = currentTree(),
		found = searchTree(tree, view.search),
		height = currentLevels().length * FRAME_HEIGHT;
	showValue("search", view.search);
	inputById("invert").checked = tree.isInverted;
	byId("flame-all").ariaDisabled = String(!view.focus);
	showText("found", found ? flameAmountText(tree, found.amount) : "");
	showText(
		"flame-total",
		source.difference
			? flameAmountText(tree, tree.root.amount)
			: amountText(tree.root.amount.size, tree.measure.unit),
	);
	byId("flame-total").title = `${countText(tree.root.amount.size)} ${tree.measure.unit || "records"}`;
	drawFlameLegend(tree.measure);
	offerMeasure();
	byId("frame-content").style.height = `${height}px`;
	setContentHeight("flame", (tallestFlame = Math.max(tallestFlame, height)));
	followSearch(view.search, view.focus, view.invert);
	drawVisibleFrames();
}

/** @param {number} direction */
function goSideways(direction) {
	const current = currentTree().frameAt(currentPath),
		level = currentLevels()[current.depth] ?? [];
	goToFrame(level[level.findIndex(({ frame }) => frame === current) + direction]?.frame);
}

export function startFlame() {
	const current = () => currentTree().frameAt(currentPath);
	bindInput("search", "search");
	byId("invert").onchange = () => changeView({ invert: inputById("invert").checked ? "1" : "", focus: "" });
	byId("flame-all").onclick = () => changeView({ focus: "" });
	byId("frames").onscroll = drawVisibleFrames;
	byId("frame-content").onpointermove = move => showFrame(frameUnder(move) ?? current());
	byId("frame-content").onclick = click => focusFrame(frameUnder(click) ?? focusedFrame());
	byId("frames").onpointerleave = () => showFrame(current());
	bindKeys(byId("frames"), {
		ArrowUp: () => goToFrame(current().parent),
		ArrowDown: () =>
			goToFrame(currentLevels()[current().depth + 1]?.find(({ frame }) => frame.parent === current())?.frame),
		ArrowLeft: () => goSideways(-1),
		ArrowRight: () => goSideways(1),
		Enter: () => focusFrame(current()),
		Escape: () => changeView({ focus: "" }),
	});
}
