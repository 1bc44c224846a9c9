// The filter: an expression as --where takes it, in which plain words are searched for.
import { compileComparison, namedEvents } from "./comparisons.js";
import { FilterError, parseExpression, QUOTING_ADVICE } from "./expression.js";
import { eventChoices } from "./measures.js";
import { markBranches, nodes } from "./nodes.js";
import { EVENT_OPERAND, findOperand, operandName, TIME_OPERAND } from "./operands.js";
import { eventCounts, rows } from "./rows.js";
import { source } from "./source.js";
import { taskThreads, threads } from "./threads.js";
import { valueAt, valueCount, valueText } from "./values.js";

/** @import { Comparison, Expression } from "./expression.js" */
/** @import { RowTest } from "./comparisons.js" */
/**
 * @typedef {object} Reading What has been noticed in a filter.
 * @property {string[]} words Those that are searched for.
 * @property {string[]} notes On what the user may not have meant.
 * @property {boolean} judgesSums Whether it can judge a row that is a sum, and so has no fields.
 */

const LISTED_FIELDS_MAX = 20;

/**
 * Looks in the values, and in the names of the event, the thread and the stack's functions, in any letter case.
 * @param {string} word
 * @param {Reading} reading
 * @returns {RowTest}
 */
function compileSearch(word, reading) {
	const wanted = word.toLowerCase(),
		has = (/** @type {string} */ text) => text.toLowerCase().includes(wanted);
	const inEvent = source.events.map(({ name }) => has(name)),
		inName = source.names.map(([name]) => has(name));
	const inTask = source.tasks.map(([, , process, name], task) =>
		[process, valueAt(name).text, threads[taskThreads[task]].label].some(has),
	);
	const inStack = markBranches(node => !nodes.isLabel[node] && inName[nodes.name[node]]);
	const inValue = new Uint8Array(valueCount).map((_, id) => Number(has(valueText(valueAt(id)))));
	reading.words.push(word);
	reading.judgesSums = false;
	return row => {
		for (let slot = rows.firstValue[row]; slot < rows.firstValue[row + 1]; slot++) {
			if (inValue[rows.values[slot]]) return true;
		}
		return inEvent[rows.event[row]] || inTask[rows.task[row]] || inStack[rows.node[row]] > 0;
	};
}

/** @param {string} name */
function unknownFieldError(name) {
	const events = [...eventChoices.values()].sort((a, b) => b.count - a.count).flatMap(choice => choice.events);
	const fields = [
		...new Set(events.flatMap(event => source.events[event].fields.map(field => operandName(field.name)))),
	];
	const listed = [
		"pid",
		"tid",
		"cpu",
		"comm",
		"event",
		"duration",
		...(source.hasTimes ? ["time"] : []),
		...fields.slice(0, LISTED_FIELDS_MAX),
	];
	return new FilterError(
		`There is no field '${name}'. There are ${listed.join(", ")}` +
			`${fields.length > LISTED_FIELDS_MAX ? " and more" : ""}. ${QUOTING_ADVICE}`,
	);
}

/** @param {Comparison} comparison @param {Reading} reading */
function noteAbsentEvent(comparison, reading) {
	const named = namedEvents(comparison);
	if (named.some(event => source.events[event].recordCount > eventCounts[event]))
		reading.notes.push("An exit is part of its call's row, and a slice's ends are part of the slice's.");
	else if (!named.some(event => eventCounts[event]))
		reading.notes.push(`This report has no event '${comparison.text}'.`);
}

/**
 * A name alone is a word, unless --where would take it for a number that must not be 0.
 * @param {Comparison} comparison
 * @param {Reading} reading
 * @returns {RowTest}
 */
function compileTerm(comparison, reading) {
	const { name, sign, mask } = comparison,
		operand = findOperand(name);
	if (!sign && mask === undefined) {
		const meant = new Map([
			["and", "&&"],
			["or", "||"],
			["not", "!"],
		]).get(name.toLowerCase());
		if (meant && !operand)
			throw new FilterError(`Write ${meant} for '${name}'. To search for that word, put it in quotes.`);
		if (!operand || operand === TIME_OPERAND || !(operand.types.has("number") || operand.types.has("any")))
			return compileSearch(name, reading);
		reading.notes.push(
			`'${name}' is a field, and alone means ${name} != 0. To search for that word, put it in quotes.`,
		);
	}
	if (!operand) throw unknownFieldError(name);
	const test = compileComparison(comparison, operand);
	if (operand === EVENT_OPERAND) noteAbsentEvent(comparison, reading);
	reading.judgesSums &&= Boolean(operand.isKnownOfSums);
	return test;
}

/** @param {Expression} expression @param {Reading} reading @returns {RowTest} */
function compileExpression(expression, reading) {
	if (expression.type === "search") return compileSearch(expression.text, reading);
	if (expression.type === "comparison") return compileTerm(expression, reading);
	if (expression.type === "not") {
		const test = compileExpression(expression.part, reading);
		return row => !test(row);
	}
	return expression.parts
		.map(part => compileExpression(part, reading))
		.reduce((first, second) =>
			expression.type === "all" ? row => first(row) && second(row) : row => first(row) || second(row),
		);
}

/**
 * There is no test if the text is blank or has a problem.
 * @param {string} text
 * @returns {{test?: RowTest, problem: string, notes: string[], judgesSums: boolean}}
 */
export function compileFilter(text) {
	/** @type {Reading} */
	const reading = { words: [], notes: [], judgesSums: true };
	try {
		const test = text.trim() ? compileExpression(parseExpression(text), reading) : undefined;
		if (reading.words.length)
			reading.notes.unshift(
				`Searching arguments, stacks and names for ${reading.words.map(word => `'${word}'`).join(", ")}.`,
			);
		return { test, problem: "", ...reading };
	} catch (error) {
		if (!(error instanceof FilterError)) throw error;
		return { problem: error.message, notes: [], judgesSums: true };
	}
}
