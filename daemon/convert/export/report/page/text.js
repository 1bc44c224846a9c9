// Numbers as people read them, in the same form as on the command line.

/** @type {[string, number][]} */
const TIME_UNITS = [
	["s", 1e9],
	["ms", 1e6],
	["us", 1e3],
	["ns", 1],
];
const FRACTION_UNITS = new Map([
	["thousandths", 1e3],
	["millionths", 1e6],
	["billionths", 1e9],
]);
const COUNT_FORMAT = new Intl.NumberFormat("en-US", { maximumFractionDigits: 9, maximumSignificantDigits: 17 });

/** A count that is a mean, or a sum of fractions, keeps some decimals. @param {number} count */
export function countText(count) {
	return COUNT_FORMAT.format(Number.isInteger(count) ? count : Number(count.toPrecision(9)));
}

/** @param {number} count @param {string} noun */
export function countOf(count, noun) {
	return `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} ns */
export function durationText(ns) {
	const [unit, size] = TIME_UNITS.find(([, least]) => ns >= least) ?? ["ns", 1];
	return `${(ns / size).toFixed(size === 1 && (ns >= 10 || Number.isInteger(ns)) ? 0 : 2)} ${unit}`;
}

/** A time in seconds, with enough digits to tell it from one a step away. @param {number} ns @param {number} step */
export function timeText(ns, step) {
	return `${(ns / 1e9).toFixed(Math.min(9, Math.max(0, 9 - Math.floor(Math.log10(step)))))} s`;
}

/** A time in seconds, exact and without its unit. @param {number} ns */
export function secondsText(ns) {
	return (ns / 1e9).toFixed(9).replace(/\.?0+$/, "");
}

/** @param {number} amount @param {string} unit An event's; empty for records. */
export function amountText(amount, unit) {
	if (unit === "nanoseconds") return durationText(amount);
	if (unit === "count" || FRACTION_UNITS.has(unit)) return countText(amount / (FRACTION_UNITS.get(unit) ?? 1));
	return countOf(amount, unit === "bytes" ? "byte" : "record");
}

/** @param {number} part @param {number} whole */
export function shareText(part, whole) {
	return `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/** A number that follows from a name, to choose its colour by. @param {string} name */
export function nameHash(name) {
	let hash = 0;
	for (let index = 0; index < name.length; index++) hash = (hash * 31 + name.charCodeAt(index)) >>> 0;
	return hash;
}
