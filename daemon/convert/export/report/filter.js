// The table's filter: terms between blanks, all of which must hold. Case does not matter.
import { data, threads } from "./data.js";
import { TIME_UNITS } from "./text.js";

/** @import { Row } from "./data.js" */
/** @typedef {(row: Row) => boolean} RowTest */

/** @type {Map<string, (row: Row) => number | undefined>} */
const COMMON_FIELDS = new Map([
	["time", (/** @type {Row} */ row) => row.time],
	["duration", row => row.duration < 0 ? undefined : row.duration],
	["cpu", row => row.cpu],
	["pid", row => threads[row.thread].pid],
	["tid", row => threads[row.thread].tid],
]);

/** A value without the meaning that follows a number. @param {string} value */
function bareValue(value) {
	return /^(-?\d+|0x[\da-f]+)(?: \(|$)/.exec(value)?.[1] ?? value;
}

/** NaN for text. @param {string} value */
export function numberOf(value) {
	return value.trim() ? Number(bareValue(value)) : NaN;
}

/** @param {Row} row */
export function argumentsText(row) {
	return data.events[row.event].fields.map((name, index) => `${name}=${row.values[index]}`).join(" ");
}

/** @param {string} name @param {string} operator @param {string} wanted @returns {RowTest} */
function comparisonTest(name, operator, wanted) {
	const [, digits, unit] = /^([\d.]+)([mµun]?s)$/.exec(wanted) ?? [];
	const size = TIME_UNITS.find(([known]) => known === unit?.replace("u", "µ"))?.[1];
	const number = size ? Number(digits) * size : numberOf(wanted);
	const columns = data.events.map(({ fields }) => fields.findIndex(field => field.toLowerCase() === name));
	return row => {
		const value = String(row.values[columns[row.event]] ?? COMMON_FIELDS.get(name)?.(row) ?? "");
		if (operator === "<" || operator === ">")
			return operator === "<" ? numberOf(value) < number : numberOf(value) > number;
		if (Number.isNaN(number))
			return value.toLowerCase().includes(wanted);
		// Beyond 2^53, neighbouring integers are the same number.
		return Number.isSafeInteger(Math.round(number)) ? numberOf(value) === number : bareValue(value) === wanted;
	};
}

/** Looks in the arguments, and the names of the event, the thread and the stack. @param {string} wanted @returns {RowTest} */
function textTest(wanted) {
	/** @param {string} text */
	const has = text => text.toLowerCase().includes(wanted);
	const inEvent = data.events.map(({ name }) => has(name)), inThread = threads.map(({ label }) => has(label));
	const inName = data.names.map(([name]) => has(name)), inStack = new Uint8Array(data.nodes.length);
	data.nodes.forEach(([parent, name, isLabel], node) => {
		inStack[node] = Number(node > 0 && !isLabel && (inName[name] || inStack[parent]));
	});
	return row => inEvent[row.event] || inThread[row.thread] || inStack[row.node] > 0 || row.values.some(has);
}

/** @param {string} text @returns {RowTest} */
export function parseFilter(text) {
	const tests = text.toLowerCase().split(/\s+/).filter(term => term && term !== "!").map(term => {
		const plain = term.replace(/^!/, ""), [, name, operator, wanted] = /^(\w+)(!=|==?|<|>)(.*)$/.exec(plain) ?? [];
		const test = name ? comparisonTest(name, operator, wanted) : textTest(plain);
		const isNegated = (plain !== term) !== (operator === "!=");
		return (/** @type {Row} */ row) => test(row) !== isNegated;
	});
	return row => tests.every(test => test(row));
}
