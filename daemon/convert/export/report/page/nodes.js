// The tree of all stacks, as call_tree.c wrote it. Node 0 is the root, and a parent comes before its children.
import { NumberReader, unpackBlocks } from "./blocks.js";
import { source } from "./source.js";

/** @param {NumberReader} reader */
function readNodes(reader) {
	/**
	 * @type {{parent: number[], name: number[], isLabel: boolean[]}} A label is the root, a process, a thread or a
	 * group.
	 */
	const read = { parent: [], name: [], isLabel: [] };
	while (!reader.isAtEnd) {
		read.parent.push(read.parent.length - reader.next());
		const name = reader.next();
		read.name.push(name >>> 1);
		read.isLabel.push(name % 2 > 0);
	}
	return read;
}

export const nodes = readNodes(new NumberReader(await unpackBlocks("nodes")));
export const nodeCount = nodes.parent.length;

/** Of its innermost function, or empty. @param {number} node */
export function leafName(node) {
	return nodes.isLabel[node] ? "" : source.names[nodes.name[node]][0];
}

/** A node's functions from the leaf on. @param {number} node */
export function stackOf(node) {
	const stack = [];
	for (; !nodes.isLabel[node]; node = nodes.parent[node]) stack.push(source.names[nodes.name[node]]);
	return stack;
}

/** Says for each node whether it, or one above it, passes a test. @param {(node: number) => boolean} passes */
export function markBranches(passes) {
	const marks = new Uint8Array(nodeCount);
	for (let node = 1; node < nodeCount; node++) marks[node] = marks[nodes.parent[node]] || Number(passes(node));
	return marks;
}
