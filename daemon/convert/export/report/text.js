// Numbers as people read them.

/** @type {[string, number][]} */
export const TIME_UNITS = [["s", 1e9], ["ms", 1e6], ["µs", 1e3], ["ns", 1]];
const FRACTION_UNITS = new Map([["thousandths", 1e3], ["millionths", 1e6], ["billionths", 1e9]]);

/** @param {number} count */
export function countText(count) {
	return Math.round(count).toLocaleString("en-US");
}

/** @param {number} count @param {string} noun */
export function countOf(count, noun) {
	return `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} ns */
export function durationText(ns) {
	const [unit, size] = TIME_UNITS.find(([, least]) => ns >= least) ?? ["ns", 1];
	return `${(ns / size).toFixed(size === 1 ? 0 : 2)} ${unit}`;
}

/** A time in seconds, with enough digits to tell it from one a step away. @param {number} ns @param {number} step */
export function timeText(ns, step) {
	return `${(ns / 1e9).toFixed(Math.min(9, Math.max(0, 9 - Math.floor(Math.log10(step)))))} s`;
}

/** @param {number} amount @param {string} unit An event's; empty for records. */
export function amountText(amount, unit) {
	if (unit === "nanoseconds")
		return durationText(amount);
	const divisor = FRACTION_UNITS.get(unit);
	if (divisor)
		return (amount / divisor).toLocaleString("en-US", { maximumSignificantDigits: 9 });
	return unit === "count" ? countText(amount) : countOf(amount, unit === "bytes" ? "byte" : "record");
}

/** @param {number} part @param {number} whole */
export function shareText(part, whole) {
	return `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
}
