// Sorts rows into groups by the values of fields, under the labels that --group-by gives them.
import { leafName } from "./nodes.js";
import { findOperand, judgeOnce } from "./operands.js";
import { ROW_IS_SUM, rowCount, rows } from "./rows.js";
import { source } from "./source.js";
import { threadOf } from "./threads.js";
import { valueText } from "./values.js";

const NO_FIELD_LABEL = "[no such field]";

/** @type {Map<string, (row: number) => string>} These give way to a field of the same name. */
export const ADDED_GROUPS = new Map([
	["function", (/** @type {number} */ row) => leafName(rows.node[row]) || "[no stack]"],
	["thread", row => threadOf(row).label],
	[
		"process",
		row => {
			const [pid, , name] = source.tasks[rows.task[row]];
			return `${name || "[unknown]"}${pid < 0 ? "" : ` (${pid})`}`;
		},
	],
]);

/**
 * Gives a function from a row to its label, or undefined if there is no such field.
 * @param {string} name
 * @returns {((row: number) => string) | undefined}
 */
export function findLabeller(name) {
	const operand = findOperand(name);
	if (!operand) return ADDED_GROUPS.get(name.toLowerCase());
	// An address means something only in its process, unless it is null or the kernel's.
	const describe = judgeOnce(
		operand,
		value => ({
			label: value.kind === "v" ? value.meaning : value.kind === "p" ? value.text : valueText(value),
			needsProcess: value.kind === "p" && BigInt.asIntN(64, BigInt(value.text)) > 0,
		}),
		{ label: NO_FIELD_LABEL, needsProcess: false },
	);
	return row => {
		if (rows.flags[row] & ROW_IS_SUM && !operand.isKnownOfSums) return "[summed without fields]";
		const { label, needsProcess } = describe(row),
			[pid] = source.tasks[rows.task[row]];
		return needsProcess && pid >= 0 ? `${label} (pid ${pid})` : label;
	};
}

/**
 * Gives each row's group, each group's labels, and the events that have the first field.
 * @param {((row: number) => string)[]} labellers
 */
export function groupRows(labellers) {
	const groups = new Uint32Array(rowCount),
		ids = new Map(),
		hasField = new Uint8Array(source.events.length);
	/** @type {string[][]} */
	const labels = [];
	for (let row = 0; row < rowCount; row++) {
		let key = labellers[0](row);
		hasField[rows.event[row]] ||= Number(key !== NO_FIELD_LABEL);
		for (let index = 1; index < labellers.length; index++) key += `\0${labellers[index](row)}`;
		let id = ids.get(key);
		if (id === undefined) ids.set(key, (id = labels.push(key.split("\0")) - 1));
		groups[row] = id;
	}
	return { groups, labels, hasField };
}
