// What the table lists unless it is grouped: the selected rows. With one event chosen, each field has a column.
import { changeView, view } from "./address.js";
import { eventChoices, markEvents } from "./measures.js";
import { memo } from "./memo.js";
import { DURATION_OPERAND, findOperand, numberReader } from "./operands.js";
import { pickingRow } from "./picked.js";
import { IS_LISTED } from "./ranges.js";
import {
	eventOf,
	fieldsOf,
	hasSpans,
	ROW_HAS_SPAN,
	ROW_IS_CLIPPED,
	ROW_IS_SUM,
	rowCount,
	rows,
	timeOrder,
} from "./rows.js";
import { currentRow, currentSelection } from "./selection.js";
import { source } from "./source.js";
import { durationText } from "./text.js";
import { threadOf } from "./threads.js";
import { valueText } from "./values.js";

/** @import { EventChoice } from "./measures.js" */
/**
 * @typedef {object} Column Of items that are numbers: rows, or groups.
 * @property {string} key For the view's `sort`; empty if it cannot be sorted by.
 * @property {string} title
 * @property {(item: number) => string} text
 * @property {(item: number) => number} [number] What it is sorted by, before its text. Those without one come last.
 * @property {boolean} [isAmount] It is aligned to the right.
 * @property {boolean} [startsDescending]
 *
 * @typedef {object} Listing
 * @property {Column[]} columns
 * @property {string} sort A column's key, after a minus if the largest come first.
 * @property {ArrayLike<number> & {indexOf(item: number): number}} items
 * @property {ArrayLike<number>} measuredItems Those that the columns' widths go by.
 * @property {() => number} current The item that is picked, or -1.
 * @property {(item: number) => void} pick
 */

/** @param {number[]} items Ties keep their order. @param {Column} column @param {boolean} isDescending */
export function sortItems(items, { text, number = () => NaN }, isDescending) {
	const numbers = Float64Array.from(items, number),
		sign = isDescending ? -1 : 1;
	// Beyond 2^53, neighbouring integers are the same number, and their digits tell them apart.
	const texts = items.map((item, index) => (Math.abs(numbers[index]) < 2 ** 53 ? "" : text(item)));
	return [...items.keys()]
		.sort(
			(a, b) =>
				Number(Number.isNaN(numbers[a])) - Number(Number.isNaN(numbers[b])) ||
				sign * (numbers[a] - numbers[b] || Number(texts[a] > texts[b]) - Number(texts[a] < texts[b])),
		)
		.map(index => items[index]);
}

/** @param {string} name @returns {Column[]} None if there is no such field. */
function fieldColumn(name) {
	const key = `fields.${name}`,
		operand = findOperand(key);
	if (!operand) return [];
	const text = (/** @type {number} */ row) =>
		Number.isNaN(operand.keyOf(row)) ? "" : valueText(operand.valueOf(operand.keyOf(row)));
	/** @type {Column["number"]} */
	let number;
	return [{ key, title: name, text, number: row => (number ??= numberReader(operand))(row) }];
}

/** @type {Column[]} */
const COMMON_COLUMNS = [
	{
		key: "time",
		title: "Time (s)",
		text: row => (rows.start[row] / 1e9).toFixed(6),
		number: row => rows.start[row],
		isAmount: true,
	},
	{
		key: "duration",
		title: "Duration",
		text: row =>
			rows.flags[row] & ROW_HAS_SPAN
				? `${rows.flags[row] & ROW_IS_CLIPPED ? "≥ " : ""}${durationText(rows.duration[row])}`
				: "",
		number: DURATION_OPERAND.keyOf,
		isAmount: true,
		startsDescending: true,
	},
	{ key: "thread", title: "Thread", text: row => threadOf(row).label },
];

/** Choosing another event keeps the sort, so the field that is sorted by keeps its column. */
const listColumns = memo(
	/** @param {EventChoice | undefined} choice @param {string} sortedField */ (choice, sortedField) => {
		const columns = COMMON_COLUMNS.filter(({ key }) => (key === "duration" ? hasSpans : source.hasTimes));
		if (choice)
			return [
				...columns,
				...[
					...new Set(choice.events.flatMap(event => source.events[event].fields.map(({ name }) => name))),
				].flatMap(fieldColumn),
			];
		return [
			...columns,
			{ key: "event", title: "Event", text: (/** @type {number} */ row) => eventOf(row).name },
			...fieldColumn(sortedField),
			{
				key: "",
				title: "Arguments",
				text: (/** @type {number} */ row) =>
					fieldsOf(row)
						.map(({ name, value }) => `${name}=${valueText(value)}`)
						.join(" "),
			},
		];
	},
);

export function currentChoice() {
	return eventChoices.size === 1 ? [...eventChoices.values()][0] : eventChoices.get(view.event);
}

/** Says for each of the source's events whether the table has it. */
export const markTableEvents = memo(
	/** @param {EventChoice | undefined} choice */
	choice => markEvents(choice?.events ?? [...source.events.keys()]),
);

const orderRows = memo(
	/** @param {Uint8Array} isShown @param {Column | undefined} column @param {boolean} isDescending */
	(isShown, column, isDescending) => {
		const inTime = timeOrder.filter(row => isShown[rows.event[row]] && !(rows.flags[row] & ROW_IS_SUM));
		return !column || (column.key === "time" && !isDescending) ? inTime : sortItems(inTime, column, isDescending);
	},
);

const listedRows = new Uint32Array(rowCount);

const listRows = memo(
	/** @param {number[]} order @param {import("./selection.js").Selection} selection */ (order, { states }) => {
		let count = 0;
		for (let index = 0; index < order.length; index++) {
			if (states[order[index]] & IS_LISTED) listedRows[count++] = order[index];
		}
		return listedRows.subarray(0, count);
	},
);

/** @returns {Listing} */
export function currentEventListing() {
	const key = view.sort.replace(/^-/, ""),
		choice = currentChoice();
	const columns = listColumns(choice, !choice && key.startsWith("fields.") ? key.slice("fields.".length) : "");
	const column = columns.find(other => key && other.key === key);
	const order = orderRows(markTableEvents(choice), column, Boolean(column) && view.sort !== key);
	return {
		columns,
		sort: column ? view.sort : "time",
		items: listRows(order, currentSelection()),
		measuredItems: order,
		current: currentRow,
		pick: row => changeView(pickingRow(row), "pick"),
	};
}
