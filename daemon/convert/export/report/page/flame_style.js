// The colours of frames, and the words for their amounts.
import { nodes } from "./nodes.js";
import { source } from "./source.js";
import { amountText, nameHash, shareText } from "./text.js";

/** @import { Amount, FlameTree, Frame } from "./flame_tree.js" */
/** @import { Measure } from "./measures.js" */

const LABEL_COLOR = "#d3d9e3";
const RUNNING_HUE = 14,
	WAITING_HUE = 200,
	OTHER_HUE = 95,
	KERNEL_HUE_SHIFT = 30,
	GROWN_HUE = 0,
	SHRUNK_HUE = 215;

/** @param {number} hue */
function frameShade(hue, hash = 0) {
	return `hsl(${hue + (hash % 16)} ${hue < OTHER_HUE || hue >= WAITING_HUE ? 88 : 48}% ${74 + (hash % 7)}%)`;
}

/** @param {Measure} measure @param {string} role */
function hasRole({ events }, role) {
	return events.some(event => source.events[event].role === role);
}

/** Only samples of CPU time are known to be running. @param {Measure} measure */
function isOfRunning({ events }) {
	return events.every(event => ["cpu", "wait"].includes(source.events[event].role));
}

/** From -1, for a frame that is gone, to 1 for a new one. @param {number} change */
function changeShade(change) {
	return `hsl(${change > 0 ? GROWN_HUE : SHRUNK_HUE} ${change ? 85 : 0}% ${92 - 22 * Math.sqrt(Math.abs(change))}%)`;
}

/**
 * Gives the colour of a frame or, if it has both, those of its running and its waiting part.
 * @param {Measure} measure
 */
export function frameColorer(measure) {
	const restHue = isOfRunning(measure) ? RUNNING_HUE : OTHER_HUE;
	return (/** @type {Frame} */ { node, amount: { waiting, rest } }) => {
		if (source.difference) return [changeShade((rest - waiting) / Math.max(rest, waiting))];
		if (nodes.isLabel[node]) return [LABEL_COLOR];
		const [name, , isKernel] = source.names[nodes.name[node]],
			hash = nameHash(name),
			shift = isKernel ? KERNEL_HUE_SHIFT : 0;
		return [...(rest || !waiting ? [restHue] : []), ...(waiting ? [WAITING_HUE] : [])].map(hue =>
			frameShade(hue + shift, hash),
		);
	};
}

/** @param {Measure} measure @returns {[name: string, color: string][]} */
export function listFrameColors(measure) {
	if (source.difference)
		return [
			["grew", changeShade(1)],
			["the same", changeShade(0)],
			["shrank", changeShade(-1)],
		];
	/** @type {[string, number][]} */
	const kinds = [];
	if (!measure.events.every(event => source.events[event].role === "wait"))
		kinds.push(isOfRunning(measure) ? ["running", RUNNING_HUE] : ["events", OTHER_HUE]);
	if (hasRole(measure, "wait")) kinds.push(["waiting", WAITING_HUE]);
	const hasKernel = source.names.some(([, , isKernel]) => isKernel);
	if (!hasKernel && kinds[0]?.[1] === OTHER_HUE && kinds.length === 1) return [];
	return kinds.flatMap(([name, hue]) =>
		/** @type {[string, string][]} */ ([
			[name, frameShade(hue)],
			[`${name} in the kernel`, frameShade(hue + KERNEL_HUE_SHIFT)],
		]).slice(0, hasKernel ? 2 : 1),
	);
}

/** @param {FlameTree} tree @param {Amount} amount */
export function flameAmountText({ measure, root }, { waiting, rest, size }) {
	const text = (/** @type {number} */ part) => amountText(part, measure.unit);
	if (source.difference) {
		const sign = rest < waiting ? "-" : "+";
		return `base ${text(waiting)}, new ${text(rest)}, change ${sign}${text(Math.abs(rest - waiting))}`;
	}
	const parts = waiting && rest && isOfRunning(measure) ? ` (running ${text(rest)}, waiting ${text(waiting)})` : "";
	return `${text(size)}, ${shareText(size, root.amount.size)}${parts}`;
}

/** @param {FlameTree} tree @param {Frame} frame */
export function describeFrame(tree, { node, amount }) {
	const [name, module] = source.names[nodes.name[node]];
	const own =
		tree.isInverted || source.difference ? "" : `; self ${amountText(tree.ownSize(node), tree.measure.unit)}`;
	return `${name}${module && ` in ${module}`}: ${flameAmountText(tree, amount)}${own}`;
}
