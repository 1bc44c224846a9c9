// The rows of an explanation as the tree that `tracectl why` prints. analyze/tables/why_tree.c makes that one.
import { CAUSE_RUNNABLE, CAUSE_RUNNING } from "./explanation.js";
import { taskText, waitFacts, waitText } from "./steps.js";
import { countText, durationText, shareText } from "./text.js";

/** @import { Hop, WhyRow } from "./explanation.js" */
/** @typedef {{name: string, text: string, tids: Set<number>, total: number, children: Map<string, Branch>}} Branch */

const BRANCH_SHARE_MIN = 0.01;

/**
 * Adds the time to a child of the branch, and gives that child. The task is -1 for a line that names no thread.
 * @param {Branch} parent
 * @param {number} task
 * @param {string} text
 * @param {number} total
 */
function addBranch({ children }, task, text, total) {
	const [, tid, process, thread] = waitFacts.tasks[task] ?? [],
		key = [task < 0, process, thread, text].join("\0");
	const branch = children.get(key) ?? {
		name: task < 0 ? "" : taskText(task),
		text,
		tids: new Set(),
		total: 0,
		children: new Map(),
	};
	children.set(key, branch);
	branch.total += total;
	branch.tids.add(tid);
	return branch;
}

/**
 * Namesakes that wait for each other at one place stand in a queue, and the tree shows it as one.
 * @param {Hop} hop
 * @param {Hop | undefined} before
 */
function isInQueue(hop, before) {
	return (
		before !== undefined &&
		waitFacts.stacks[hop.stack][0] !== "" &&
		waitText(hop) === waitText(before) &&
		waitFacts.tasks[hop.task][3] === waitFacts.tasks[before.task][3]
	);
}

/** @param {Branch} parent @param {number} task @param {WhyRow} row */
function addCause(parent, task, { chain: hop, cause, total }) {
	const [name, reason] = waitFacts.causes[cause];
	const hasPlace = cause !== CAUSE_RUNNING && cause !== CAUSE_RUNNABLE && (hop.stack || hop.lock);
	const branch = addBranch(
		parent,
		task,
		`${hasPlace ? `${waitText(hop)} ` : ""}[${name}${reason && `: ${reason}`}]`,
		total,
	);
	if (cause === CAUSE_RUNNING && (hop.stack || hop.wakeStack)) {
		const place = waitFacts.stacks[hop.stack || hop.wakeStack][1] || "[no stack]";
		addBranch(branch, -1, hop.stack ? place : `no samples; it then woke its waiter in ${place}`, total);
	}
}

/** @param {Branch} root @param {WhyRow} row */
function addWhyRow(root, row) {
	const hops = [];
	for (let hop = row.chain; hop.before; hop = hop.before) hops.unshift(hop);
	let branch = addBranch(root, hops[0].task, "", row.total);
	for (const [index, hop] of hops.entries()) {
		if (hop === row.chain) addCause(branch, index ? hop.task : -1, row);
		else if (!isInQueue(hop, hops[index - 1]))
			branch = addBranch(branch, index ? hop.task : -1, waitText(hop), row.total);
	}
}

/** @param {Branch} branch */
function branchText({ name, text, tids }) {
	const [tid] = tids,
		ids = tids.size > 1 ? ` (${tids.size} threads)` : ` (${tid})`;
	return name ? `${name}${tid < 0 && tids.size === 1 ? "" : ids}${text && `: ${text}`}` : text;
}

/** @param {Branch} branch @param {number} whole @param {number} depth @returns {string[]} */
function branchLines(branch, whole, depth) {
	/** @param {number} total @param {number} indent @param {string} text */
	const line = (total, indent, text) =>
		[
			durationText(Math.round(total)).padStart(10),
			shareText(total, whole).padStart(6),
			"  ".repeat(indent) + text,
		].join("  ");
	const children = [...branch.children.values()].sort((a, b) => b.total - a.total);
	// Every branch that is shown leads to a cause.
	const shown = children.filter((child, index) => !index || child.total >= whole * BRANCH_SHARE_MIN);
	const pruned = children.slice(shown.length),
		prunedTotal = pruned.reduce((sum, { total }) => sum + total, 0);
	const lines = [
		line(branch.total, depth, branchText(branch)),
		...shown.flatMap(child => branchLines(child, whole, depth + 1)),
	];
	if (prunedTotal >= whole * BRANCH_SHARE_MIN)
		lines.push(line(prunedTotal, depth + 1, `${countText(pruned.length)} more, each under 1%`));
	return lines;
}

/** @param {WhyRow[]} whyRows */
export function whyTreeLines(whyRows) {
	/** @type {Branch} */
	const root = { name: "", text: "", tids: new Set(), total: 0, children: new Map() };
	whyRows.forEach(row => addWhyRow(root, row));
	return [...root.children.values()].flatMap(thread => branchLines(thread, thread.total, 0));
}
