// The flame graph of all selected records, with the root at the top.
import { data, presentEvents, rows, stackCells } from "./data.js";
import { byId, element, inputById, setChildren } from "./elements.js";
import { selectedShare, selectionEvents } from "./selection.js";
import { amountText, shareText } from "./text.js";

/** @typedef {{label: string, events: number[], unit: string}} Measure Without a unit, it counts records. */

const FRAME_HEIGHT = 17, FRAME_PIXELS_MIN = 1.5, LABEL_PIXELS_MIN = 24;

/** @type {number[][]} */
const nodeChildren = data.nodes.map(() => []);
const nodeTotals = new Float64Array(data.nodes.length);
const measures = listMeasures();
let zoomedNode = 0;

/** With --weight, calls weigh something other than time. @param {number[]} events @returns {Measure} */
function sumOfCalls(events) {
	const { unit } = data.events[events[0]];
	return { label: `all system calls: ${weightName(unit)}`, events, unit };
}

/** @param {string} unit */
function weightName(unit) {
	return unit === "nanoseconds" ? "time" : unit === "bytes" ? unit : "total";
}

/** @returns {Measure[]} */
function listMeasures() {
	const list = presentEvents.flatMap(event => {
		const { name, unit } = data.events[event], counted = { label: `${name}: records`, events: [event], unit: "" };
		return unit ? [{ label: `${name}: ${weightName(unit)}`, events: [event], unit }, counted] : [counted];
	});
	const wallClock = presentEvents.filter(event => data.events[event].isWallClock);
	const calls = presentEvents.filter(event => data.events[event].unit && data.events[event].isCall);
	if (calls.length > 1)
		list.unshift(sumOfCalls(calls));
	if (wallClock.length > 1)
		list.unshift({ label: "wall-clock", events: wallClock, unit: "nanoseconds" });
	if (presentEvents.length !== 1)
		list.push({ label: "all events: records", events: presentEvents, unit: "" });
	return list;
}

function chosenMeasure() {
	return measures[Number(inputById("measure").value)];
}

function sumNodes() {
	const { events, unit } = chosenMeasure(), included = new Set(events);
	nodeTotals.fill(0);
	for (const sums of [rows, stackCells]) {
		for (const sum of sums) {
			const share = included.has(sum.event) ? selectedShare(sum) : 0;
			if (share)
				nodeTotals[sum.node] += unit ? sum.weight * share : sum.count;
		}
	}
	for (let node = nodeTotals.length - 1; node > 0; node--)
		nodeTotals[data.nodes[node][0]] += nodeTotals[node];
	while (zoomedNode && !nodeTotals[zoomedNode])
		zoomedNode = data.nodes[zoomedNode][0];
}

/** Says for each name whether it matches, and shows how much lies under those that do, counting recursion once. */
function searchNames() {
	const wanted = inputById("search").value.trim().toLowerCase();
	const matches = data.names.map(([name], index) => Boolean(wanted && index && name.toLowerCase().includes(wanted)));
	const isCovered = new Uint8Array(data.nodes.length);
	let found = 0;
	data.nodes.forEach(([parent, name], node) => {
		if (matches[name] && !isCovered[parent])
			found += nodeTotals[node];
		isCovered[node] = Number(matches[name] || isCovered[parent]);
	});
	byId("found").textContent = wanted && `${amountText(found, chosenMeasure().unit)}, ${shareText(found, nodeTotals[0])}`;
	return matches;
}

/** Grey for labels, blue for the kernel, and a warm shade that follows the name for the rest. @param {number} node */
function frameColor(node) {
	const [, id, isLabel] = data.nodes[node], [name, module] = data.names[id];
	if (!node || isLabel)
		return "#d3d9e3";
	let hash = 0;
	for (let index = 0; index < name.length; index++)
		hash = (hash * 31 + name.charCodeAt(index)) >>> 0;
	return `hsl(${(module.startsWith("[kernel") ? 185 : 14) + hash % 36} 88% ${72 + hash % 9}%)`;
}

/** @param {number} node */
function frameTitle(node) {
	const [name, module] = data.names[data.nodes[node][1]], { unit } = chosenMeasure(), total = nodeTotals[node];
	const self = nodeChildren[node].reduce((rest, child) => rest - nodeTotals[child], total);
	return `${name}${module && ` in ${module}`}\n${amountText(total, unit)}, ${shareText(total, nodeTotals[0])}` +
		`\nself: ${amountText(Math.max(0, self), unit)}`;
}

function drawFlame() {
	const box = byId("frames"), matches = searchNames(), fullWidth = box.clientWidth;
	/** @type {HTMLElement[]} */
	const made = [];
	/** @param {number} node @param {number} depth @param {number} left @param {number} width */
	const place = (node, depth, left, width) => {
		const name = data.nodes[node][1];
		const frame = element("div", {
			className: `frame${matches[name] ? " found" : ""}${node < zoomedNode ? " above" : ""}`,
			onpointerenter: () => frame.title = frameTitle(node),
			onclick: () => zoomFlame(node),
		}, width < LABEL_PIXELS_MIN ? "" : data.names[name][0]);
		Object.assign(frame.style,
			{ top: `${depth * FRAME_HEIGHT}px`, left: `${left}px`, width: `${width}px`, background: frameColor(node) });
		made.push(frame);
	};
	const above = [];
	for (let node = zoomedNode; node; node = data.nodes[node][0])
		above.push(data.nodes[node][0]);
	above.reverse().forEach((node, depth) => place(node, depth, 0, fullWidth));

	const scale = fullWidth / nodeTotals[zoomedNode];
	const waiting = nodeTotals[zoomedNode] ? [[zoomedNode, above.length, 0]] : [];
	for (const [node, depth, left] of waiting) {
		place(node, depth, left, nodeTotals[node] * scale);
		let next = left;
		for (const child of nodeChildren[node].sort((a, b) => nodeTotals[b] - nodeTotals[a] || a - b)) {
			if (nodeTotals[child] * scale < FRAME_PIXELS_MIN)
				break;
			waiting.push([child, depth + 1, next]);
			next += nodeTotals[child] * scale;
		}
	}
	setChildren(box, made.length ? made : [element("p", { className: "quiet" }, "Nothing of this is selected.")]);
	byId("flame-total").textContent = amountText(nodeTotals[0], chosenMeasure().unit);
	inputById("zoom-out").disabled = !zoomedNode;
}

/** @param {number} node */
function zoomFlame(node) {
	zoomedNode = node;
	drawFlame();
}

export function startFlame() {
	data.nodes.forEach(([parent], node) => node && nodeChildren[parent].push(node));
	setChildren(byId("measure"), measures.map(({ label }, index) => new Option(label, String(index))));
	const update = () => {
		sumNodes();
		drawFlame();
	};
	byId("measure").onchange = update;
	byId("search").oninput = drawFlame;
	byId("zoom-out").onclick = () => zoomFlame(0);
	selectionEvents.addEventListener("scope", update);
	addEventListener("resize", drawFlame);
	update();
}
