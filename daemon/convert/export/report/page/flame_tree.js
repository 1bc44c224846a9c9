// The flame graph's frames and their amounts. A frame's children are worked out only when they are asked for, since the
// inverted tree of a large profile would not fit in memory.
import { DIFFERENCE_WIDTHS, markEvents } from "./measures.js";
import { markBranches, nodeCount, nodes } from "./nodes.js";
import { IS_COUNTED } from "./ranges.js";
import { isWaitEvent, rows } from "./rows.js";
import { source } from "./source.js";

/** @import { Measure } from "./measures.js" */
/**
 * An amount has two parts. They are waiting and all the rest or, in a difference, the base and the new side.
 * @typedef {{waiting: number, rest: number, size: number}} Amount The size is what its width stands for.
 *
 * @typedef {object} Frame
 * @property {number} node One that it stands for, and has the name of.
 * @property {Amount} amount
 * @property {Frame | null} parent
 * @property {number} depth
 * @property {Frame[]} [children]
 * @property {[leaves: number[], nodes: number[]]} [members] If inverted: its stacks, and its node in each.
 */

/** @type {number[][]} */
const nodeChildren = nodes.parent.map(() => []);
nodes.parent.forEach((parent, node) => node && nodeChildren[parent].push(node));

/** Each node's own parts. @param {import("./selection.js").Selection} selection @param {Measure} measure */
function sumOwnParts({ states, weights }, { events, unit }) {
	const waiting = new Float64Array(nodeCount),
		rest = new Float64Array(nodeCount),
		isIncluded = markEvents(events);
	const { event, node, count } = rows;
	for (let row = 0; row < event.length; row++) {
		const amount = unit ? weights[row] : states[row] & IS_COUNTED && count[row];
		if (amount && isIncluded[event[row]]) (isWaitEvent[event[row]] ? waiting : rest)[node[row]] += amount;
	}
	source.difference?.forEach(([base, latest], index) => ([waiting[index], rest[index]] = [base, latest]));
	return { waiting, rest };
}

export class FlameTree {
	/** @param {import("./selection.js").Selection} selection @param {Measure} measure @param {boolean} isInverted */
	constructor(selection, measure, isInverted) {
		this.measure = measure;
		this.isInverted = isInverted;
		this.own = sumOwnParts(selection, measure);
		this.total = { waiting: this.own.waiting.slice(), rest: this.own.rest.slice() };
		for (let node = nodeCount - 1; node > 0; node--) {
			this.total.waiting[nodes.parent[node]] += this.total.waiting[node];
			this.total.rest[nodes.parent[node]] += this.total.rest[node];
		}
		const leaves = isInverted ? [...nodes.parent.keys()].filter(node => node && this.ownSize(node)) : [];
		/** @type {Frame} */
		this.root = { node: 0, amount: this.amountOfNode(0), parent: null, depth: 0, members: [leaves, leaves] };
	}

	/** @param {number} waiting @param {number} rest @returns {Amount} */
	amountOf(waiting, rest) {
		const [, onlyNew, onlyBase] = DIFFERENCE_WIDTHS,
			{ label } = this.measure;
		return { waiting, rest, size: (label === onlyNew ? 0 : waiting) + (label === onlyBase ? 0 : rest) };
	}

	/** @param {number} node */
	amountOfNode(node) {
		return this.amountOf(this.total.waiting[node], this.total.rest[node]);
	}

	/** @param {number} node */
	ownSize(node) {
		return this.own.waiting[node] + this.own.rest[node];
	}

	/** @param {Frame} parent @returns {Frame[]} */
	listCallers(parent) {
		/** @type {Map<number, Frame & Required<Pick<Frame, "members">>>} */
		const byName = new Map(),
			[leaves, places] = parent.members ?? [[], []];
		leaves.forEach((leaf, index) => {
			const node = parent.depth ? nodes.parent[places[index]] : leaf;
			if (!node) return;
			const frame = byName.get(nodes.name[node]) ?? {
				node,
				amount: this.amountOf(0, 0),
				parent,
				depth: parent.depth + 1,
				members: [[], []],
			};
			byName.set(nodes.name[node], frame);
			frame.amount = this.amountOf(
				frame.amount.waiting + this.own.waiting[leaf],
				frame.amount.rest + this.own.rest[leaf],
			);
			frame.members[0].push(leaf);
			frame.members[1].push(node);
		});
		return [...byName.values()];
	}

	/** The widest first. @param {Frame} parent */
	childrenOf(parent) {
		if (!parent.children) {
			const all = this.isInverted
				? this.listCallers(parent)
				: nodeChildren[parent.node].map(node => ({
						node,
						amount: this.amountOfNode(node),
						parent,
						depth: parent.depth + 1,
					}));
			parent.children = all
				.filter(({ amount }) => amount.size > 0)
				.sort((a, b) => b.amount.size - a.amount.size || a.node - b.node);
		}
		return parent.children;
	}

	/** Follows names down from the root, as far as there are such frames. @param {number[]} names */
	frameAt(names) {
		let frame = this.root;
		for (const name of names) {
			const child = this.childrenOf(frame).find(({ node }) => nodes.name[node] === name);
			if (!child) break;
			frame = child;
		}
		return frame;
	}

	/**
	 * How much lies under the names that match, with recursion counted once, and the way to the first match: the widest
	 * or, if inverted, that of the heaviest stack.
	 * @param {boolean[]} matches For each name.
	 */
	search(matches) {
		const isCovered = markBranches(node => matches[nodes.name[node]]);
		let waiting = 0,
			rest = 0,
			first = 0,
			most = 0;
		for (let node = 1; node < nodeCount; node++) {
			if (!isCovered[node]) continue;
			waiting += this.own.waiting[node];
			rest += this.own.rest[node];
			const size = this.isInverted
				? this.amountOf(this.own.waiting[node], this.own.rest[node]).size
				: this.amountOfNode(node).size;
			if (size > most) [first, most] = [node, size];
		}
		const path = [];
		for (let node = first; node; node = nodes.parent[node]) path.push(nodes.name[node]);
		const toMatch = this.isInverted ? path.slice(0, path.findIndex(name => matches[name]) + 1) : path.reverse();
		return { amount: this.amountOf(waiting, rest), first: first ? this.frameAt(toMatch) : null };
	}
}

/** The names of a frame and of those above it, from below the root on. @param {Frame} frame */
export function pathOf(frame) {
	const names = [];
	for (; frame.parent; frame = frame.parent) names.unshift(nodes.name[frame.node]);
	return names;
}
