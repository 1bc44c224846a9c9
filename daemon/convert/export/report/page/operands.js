// What a name stands for in each row: a field, a member of a structure, or one of the row's own facts.
// The rules are those of daemon/expression/names.c and of operands.c.
import { fieldsOf, ROW_HAS_SPAN, ROW_IS_SUM, rows, timeOrder } from "./rows.js";
import { source } from "./source.js";
import { NULL_VALUE, numberOf, parseStructure, valueAt, valueCount } from "./values.js";

/** @import { Value } from "./values.js" */
/**
 * Rows with the same key have the same value, so that it is looked at only once.
 * @typedef {object} Operand
 * @property {Set<string>} types Those of the fields with that name. A member's is "any".
 * @property {(row: number) => number} keyOf NaN where the row has no such value.
 * @property {(key: number) => Value} valueOf
 * @property {number} keyCount The keys are below this; or it is 0, and a key is the number itself.
 * @property {boolean} [isKnownOfSums]
 */

/** @param {(row: number) => number} keyOf @returns {Operand} */
function numberOperand(keyOf) {
	return {
		types: new Set(["number"]),
		keyOf,
		keyCount: 0,
		valueOf: key => ({ kind: "i", text: String(key), meaning: "" }),
	};
}

/** @param {number} id Of a process, a thread or a CPU. */
function knownId(id) {
	return id < 0 ? NaN : id;
}

/**
 * @param {(row: number) => number} keyOf
 * @param {number} keyCount
 * @param {(key: number) => Value} valueOf
 * @returns {Operand}
 */
function nameOperand(keyOf, keyCount, valueOf) {
	return { types: new Set(["text"]), keyOf, keyCount, valueOf, isKnownOfSums: true };
}

export const DURATION_OPERAND = numberOperand(row => (rows.flags[row] & ROW_HAS_SPAN ? rows.duration[row] : NaN));
export const TIME_OPERAND = numberOperand(row => (rows.flags[row] & ROW_IS_SUM ? NaN : rows.start[row]));
export const EVENT_OPERAND = nameOperand(
	row => rows.event[row],
	source.events.length,
	event => ({ kind: "t", text: source.events[event].name, meaning: "" }),
);

/** A field with one of these names is `fields.NAME`. */
const OWN_OPERANDS = new Map([
	["pid", { ...numberOperand(row => knownId(source.tasks[rows.task[row]][0])), isKnownOfSums: true }],
	["tid", { ...numberOperand(row => knownId(source.tasks[rows.task[row]][1])), isKnownOfSums: true }],
	["cpu", numberOperand(row => knownId(rows.cpu[row]))],
	[
		"comm",
		nameOperand(
			row => rows.task[row],
			source.tasks.length,
			task => valueAt(source.tasks[task][3]),
		),
	],
	["event", EVENT_OPERAND],
	["duration_ns", DURATION_OPERAND],
]);

/** These give way to a field of the same name, since --where lacks them. */
const ADDED_OPERANDS = new Map([
	["duration", DURATION_OPERAND],
	...(source.hasTimes ? [/** @type {const} */ (["time", TIME_OPERAND])] : []),
]);

/** The name by which a field is asked for. @param {string} field */
export function operandName(field) {
	return OWN_OPERANDS.has(field.toLowerCase()) ? `fields.${field}` : field;
}

/** A member's own name may have dots. @param {unknown} object @param {string} path @returns {unknown} */
function findMember(object, path) {
	if (!object || typeof object !== "object" || Array.isArray(object)) return undefined;
	const members = new Map(Object.entries(object));
	let found = members.get(path);
	for (let dot = path.indexOf("."); found === undefined && dot >= 0; dot = path.indexOf(".", dot + 1))
		found = findMember(members.get(path.slice(0, dot)), path.slice(dot + 1));
	return found;
}

/** @param {Value} whole @param {string} path @returns {Value} */
function memberValue(whole, path) {
	const member = findMember(parseStructure(whole), path);
	if (member === undefined || member === null) return NULL_VALUE;
	if (typeof member === "string") return { kind: "t", text: member, meaning: "" };
	return {
		kind: typeof member === "boolean" || Number.isSafeInteger(member) ? "i" : "j",
		text: JSON.stringify(member),
		meaning: "",
	};
}

/** @param {string} name @returns {Operand} */
function fieldOperand(name) {
	const lower = name.toLowerCase(),
		wanted = name.startsWith("fields.") ? lower.slice("fields.".length) : lower;
	const types = new Set(),
		paths = [""];
	const places = source.events.map(({ fields }) => {
		let field = fields.findLastIndex(other => other.name.toLowerCase() === wanted),
			path = "";
		if (field < 0) {
			field = fields.findIndex(
				other => other.type === "structure" && lower.startsWith(`${other.name.toLowerCase()}.`),
			);
			path = field < 0 ? "" : name.slice(fields[field].name.length + 1);
		}
		if (field >= 0) types.add(path ? "any" : fields[field].type);
		if (!paths.includes(path)) paths.push(path);
		return { field, path: paths.indexOf(path) };
	});
	return {
		types,
		keyCount: Math.max(1, valueCount * paths.length),
		keyOf(row) {
			const { field, path } = places[rows.event[row]];
			return field < 0 || rows.flags[row] & ROW_IS_SUM
				? NaN
				: path * valueCount + rows.values[rows.firstValue[row] + field];
		},
		valueOf(key) {
			const whole = valueAt(key % valueCount);
			return key < valueCount ? whole : memberValue(whole, paths[Math.floor(key / valueCount)]);
		},
	};
}

/** Gives undefined if no event has such a field. @param {string} name In any letter case. */
export function findOperand(name) {
	const operand = OWN_OPERANDS.get(name.toLowerCase()) ?? fieldOperand(name);
	return operand.types.size ? operand : ADDED_OPERANDS.get(name.toLowerCase());
}

/**
 * Gives a function of rows that calls `judge` only once for each of the operand's values.
 * @template Result
 * @param {Operand} operand @param {(value: Value) => Result} judge @param {Result} absent For a row without the field.
 * @returns {(row: number) => Result}
 */
export function judgeOnce({ keyOf, valueOf, keyCount }, judge, absent) {
	/** @type {Result[]} */
	const results = new Array(keyCount).fill(undefined);
	return row => {
		const key = keyOf(row);
		if (Number.isNaN(key)) return absent;
		return keyCount ? (results[key] ??= judge(valueOf(key))) : judge(valueOf(key));
	};
}

/** Gives a function of rows, whose result is NaN where there is no number. @param {Operand} operand */
export function numberReader(operand) {
	return operand.keyCount ? judgeOnce(operand, numberOf, NaN) : operand.keyOf;
}

const MEMBER_SEARCH_ROWS = 3000,
	MEMBER_DEPTH_MAX = 3;

/** @param {string} name @param {unknown} value @param {number} depth @param {Map<string, boolean>} names */
function addMemberNames(name, value, depth, names) {
	if (!value || typeof value !== "object") names.set(name, typeof value === "number");
	else if (!Array.isArray(value) && depth < MEMBER_DEPTH_MAX)
		Object.entries(value).forEach(([key, member]) => addMemberNames(`${name}.${key}`, member, depth + 1, names));
}

/**
 * The names of some events' fields, and whether each is a number. Members are those of a sample of the rows.
 * @param {number[]} events
 */
export function listFieldNames(events) {
	/** @type {Map<string, boolean>} */
	const names = new Map();
	for (const { name, type } of events.flatMap(event => source.events[event].fields))
		names.set(operandName(name), type === "number");
	const withStructures = new Set(
		events.filter(event => source.events[event].fields.some(({ type }) => type === "structure")),
	);
	const candidates = withStructures.size ? timeOrder.filter(row => withStructures.has(rows.event[row])) : [];
	for (let index = 0; index < candidates.length; index += Math.ceil(candidates.length / MEMBER_SEARCH_ROWS)) {
		for (const { name, value } of fieldsOf(candidates[index]).filter(field => field.value.kind === "j"))
			addMemberNames(operandName(name), parseStructure(value), 0, names);
	}
	return names;
}
