// Globs as fnmatch() takes them, for texts that have a character for each byte.

const CHARACTER_CLASSES = new Map(
	Object.entries({
		alnum: "0-9A-Za-z",
		alpha: "A-Za-z",
		blank: " \\t",
		cntrl: "\\x00-\\x1f\\x7f",
		digit: "0-9",
		graph: "!-~",
		lower: "a-z",
		print: " -~",
		punct: "!-/:-@[-`{-~",
		space: " \\t-\\r",
		upper: "A-Z",
		xdigit: "0-9A-Fa-f",
	}),
);

/** A bracket expression, an escaped character, or any other. */
const GLOB_PART = /\[([!^]|(?![!^]))((?:\]|(?!\]))(?:\[:\w+:\]|\\.|(?!\[:\w+:\])[^\]\\])*)\]|\\?./gs;
const BRACKET_PART = /\[:(\w+):\]|\\?(.)(?:-\\?(.))?/gs;

/** @param {string} character */
function literalPattern(character) {
	return `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
}

/** @param {string} members */
function bracketPattern(members) {
	return members.replace(BRACKET_PART, (_, name, first, last = first) => {
		if (name) return CHARACTER_CLASSES.get(name) ?? "";
		return first <= last ? `${literalPattern(first)}-${literalPattern(last)}` : "";
	});
}

/** @param {string} glob */
export function globExpression(glob) {
	const pieces = [""];
	for (const { 0: part, 1: negation, 2: members, index: offset } of glob.matchAll(GLOB_PART)) {
		// A bracket that is never closed is itself, unless the glob ends inside a range.
		if (part === "[" && /^\[[!^]?.*[^\\]-$/s.test(glob.slice(offset))) return /(?!)/;
		if (part === "*") pieces.push("");
		else if (members) pieces[pieces.length - 1] += `[${negation && "^"}${bracketPattern(members)}]`;
		else if (part === "?" || part === "\\") pieces[pieces.length - 1] += part === "?" ? "." : "[]";
		else pieces[pieces.length - 1] += [...part.replace(/^\\/, "")].map(literalPattern).join("");
	}
	// Each piece between two stars takes its first match and keeps to it, or many stars would take time without end.
	const middle = pieces
		.slice(1, -1)
		.map((piece, index) => `(?=(.*?${piece}))\\${index + 1}`)
		.join("");
	return new RegExp(`^${pieces[0]}${middle}${pieces.length > 1 ? `.*${pieces.at(-1)}` : ""}$`, "s");
}
