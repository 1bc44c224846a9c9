// Turns one comparison into a test of rows, which holds for the rows that --where would take.
import { FilterError, parseInteger } from "./expression.js";
import { globExpression } from "./glob.js";
import { DURATION_OPERAND, EVENT_OPERAND, judgeOnce, TIME_OPERAND } from "./operands.js";
import { source } from "./source.js";
import { bytesOfText, bytesOfValue, integerOf, isInteger, numberOf } from "./values.js";

/** @import { Comparison } from "./expression.js" */
/** @import { Operand } from "./operands.js" */
/** @typedef {(row: number) => boolean} RowTest */

/** @type {Record<string, (value: bigint | number, constant: bigint | number) => boolean>} */
const NUMBER_RELATIONS = {
	// A BigInt is never === a number.
	"==": (value, constant) => value >= constant && value <= constant,
	"=": (value, constant) => value >= constant && value <= constant,
	"!=": (value, constant) => value < constant || value > constant,
	"<": (value, constant) => value < constant,
	"<=": (value, constant) => value <= constant,
	">": (value, constant) => value > constant,
	">=": (value, constant) => value >= constant,
};
const TIME_FACTORS = new Map(
	Object.entries({ ns: 1, us: 1e3, µs: 1e3, μs: 1e3, ms: 1e6, s: 1e9, sec: 1e9, m: 6e10, min: 6e10, h: 36e11 }),
);

/**
 * Gives undefined unless it is a number with a unit that fits the operand.
 * @param {Comparison} comparison
 * @param {Operand} operand
 */
function quantityOf({ name, text }, operand) {
	const [, digits, unit] = /^(-?(?:\d+\.?\d*|\.\d+))([a-zµμ]*)$/.exec(text.toLowerCase()) ?? [];
	if (operand === TIME_OPERAND || operand === DURATION_OPERAND || /_ns$/i.test(name)) {
		const factor = TIME_FACTORS.get(unit || (operand === TIME_OPERAND ? "s" : ""));
		return factor && Math.round(Number(digits) * factor);
	}
	return /^[kmgt](i?b)?$/.test(unit) ? Number(digits) * 1024 ** ("kmgt".indexOf(unit[0]) + 1) : undefined;
}

/** Gives undefined unless numbers can be compared with it. @param {Comparison} comparison @param {Operand} operand */
function numberConstant(comparison, operand) {
	const { name, sign, text, isQuoted } = comparison;
	if (!sign) return 0n;
	if (isQuoted || sign.includes("~")) return undefined;
	const quantity = quantityOf(comparison, operand);
	if (quantity !== undefined || operand === TIME_OPERAND) return quantity;
	if (operand === DURATION_OPERAND && name.toLowerCase() === "duration" && Number(text))
		throw new FilterError(`The duration ${text} needs a unit, as in ${text}ms.`);
	if (text === "true" || text === "false") return BigInt(text === "true");
	// A real number is one only in an order, where it cannot be meant as text.
	return parseInteger(text) ?? (/^[<>]/.test(sign) && /^-?\d{1,15}\.\d*$/.test(text) ? Number(text) : undefined);
}

/**
 * Gives a test of bytes for equality, or undefined unless texts can be compared with it.
 * @param {Comparison} comparison
 */
function textMatcher({ sign, mask, text }) {
	if (!sign || mask !== undefined || /^[<>]/.test(sign)) return undefined;
	const wanted = bytesOfText(text),
		pattern = sign.includes("~") ? globExpression(wanted) : null;
	return (/** @type {string} */ bytes) => (pattern ? pattern.test(bytes) : bytes === wanted);
}

/** An event also goes by the part after its colon, and by its name without what perf adds. @param {string} name */
function eventNames(name) {
	const [, unit, inner] = /^([^:/]*)\/([^=,/]+(?![^,/]))?/.exec(name) ?? [];
	const short = inner ?? unit ?? name.replace(/^([^:]*):[ukhpPGHSDIWebR]*$/, "$1");
	return [name, name.slice(name.indexOf(":") + 1), short].map(bytesOfText);
}

/** The source's events that a comparison of `event` names. @param {Comparison} comparison */
export function namedEvents(comparison) {
	const matches = textMatcher(comparison);
	return [...source.events.keys()].filter(event => matches && eventNames(source.events[event].name).some(matches));
}

/** @param {Comparison} comparison @param {Operand} operand */
function unsuitedError({ name }, operand) {
	if (operand === TIME_OPERAND || operand === DURATION_OPERAND)
		return new FilterError(`'${name}' is a time. Compare it with one such as 1.5s, 20ms or 300us.`);
	if (operand.types.has("number"))
		return new FilterError(
			`'${name}' is a number. Compare it with one such as 128, -2, 0x80 or 4K. ` +
				"A word alone searches what numbers mean.",
		);
	if (operand.types.has("text")) return new FilterError(`'${name}' is text. Compare it with ==, !=, ~ or !~.`);
	return new FilterError(`'${name}' is an array, a structure or a real number, which cannot be compared whole.`);
}

/**
 * Throws a FilterError if the constant suits no field of that name.
 * @param {Comparison} comparison
 * @param {Operand} operand
 * @returns {RowTest}
 */
export function compileComparison(comparison, operand) {
	const { sign = "!=", mask } = comparison,
		{ types } = operand,
		isNegated = sign.startsWith("!");
	const constant = numberConstant(comparison, operand),
		matches = textMatcher(comparison),
		holds = NUMBER_RELATIONS[sign];
	if (!types.has("any") && !(types.has("number") && constant !== undefined) && !(types.has("text") && matches))
		throw unsuitedError(comparison, operand);
	if (!operand.keyCount && mask === undefined) {
		const number = Number(constant);
		return row => holds(operand.keyOf(row), number);
	}
	return judgeOnce(
		operand,
		value => {
			if (value.kind === "t" && matches)
				return (
					(operand === EVENT_OPERAND ? eventNames(value.text) : [bytesOfValue(value)]).some(matches) !==
					isNegated
				);
			if (constant === undefined) return false;
			if (isInteger(value))
				return holds(mask === undefined ? integerOf(value) : integerOf(value) & mask, constant);
			return mask === undefined && holds(numberOf(value), Number(constant));
		},
		false,
	);
}
