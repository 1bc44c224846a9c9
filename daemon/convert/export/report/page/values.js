// The values of fields, as field_values.h describes them.
import { unpackBlocks } from "./blocks.js";

/**
 * The kinds are null, integer, pointer, pointer into a variable, text, array, and JSON, which may be a real number.
 * @typedef {{kind: "n" | "i" | "p" | "v" | "t" | "a" | "j", text: string, meaning: string, hex?: string}} Value
 */

/** @type {Value} */
export const NULL_VALUE = { kind: "n", text: "null", meaning: "" };

const valueLines = new TextDecoder().decode(await unpackBlocks("values"));
const valueStarts = [0];
for (let end = valueLines.indexOf("\n"); end >= 0; end = valueLines.indexOf("\n", end + 1)) valueStarts.push(end + 1);

export const valueCount = valueStarts.length - 1;

/** @param {number} id @returns {Value} */
export function valueAt(id) {
	const [text, meaning, hex] = valueLines.slice(valueStarts[id] + 1, valueStarts[id + 1] - 1).split("\t");
	return { kind: /** @type {Value["kind"]} */ (valueLines[valueStarts[id]]), text, meaning, hex };
}

/** @param {Value} value */
export function valueText({ text, meaning }) {
	return meaning ? `${text} (${meaning})` : text;
}

/** @param {Value} value */
export function isInteger({ kind }) {
	return kind === "i" || kind === "p" || kind === "v";
}

/** @param {Value} value */
export function integerOf({ text }) {
	return BigInt(text === "true" || text === "false" ? text === "true" : text);
}

/** NaN for what is no number. @param {Value} value */
export function numberOf(value) {
	if (isInteger(value)) return Number(integerOf(value));
	return value.kind === "j" ? Number.parseFloat(value.text) : NaN;
}

/** The UTF-8 of a text, with a character for each byte. @param {string} text */
export function bytesOfText(text) {
	return /^[ -~]*$/.test(text)
		? text
		: Array.from(new TextEncoder().encode(text), byte => String.fromCharCode(byte)).join("");
}

/** The bytes that were traced, up to the first NUL, in the same form. @param {Value} value */
export function bytesOfValue({ text, hex }) {
	const bytes = hex?.replace(/../g, digits => String.fromCharCode(Number.parseInt(digits, 16))) ?? bytesOfText(text);
	return bytes.split("\0", 1)[0];
}

/** The result is undefined if the value is no JSON. @param {Value} value @returns {unknown} */
export function parseStructure({ kind, text, hex }) {
	const bytes = hex && Uint8Array.from(hex.match(/../g) ?? [], digits => Number.parseInt(digits, 16));
	try {
		return kind === "j" ? JSON.parse(bytes ? new TextDecoder().decode(bytes) : text) : undefined;
	} catch {
		// Such as a real number that is infinite.
		return undefined;
	}
}
