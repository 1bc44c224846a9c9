// The grammar of --where, as daemon/expression/expression.c has it. What that refuses has room for three additions:
// a word or a quoted text alone is searched for, terms side by side must all hold, and a number may have a unit.

/**
 * @typedef {object} Comparison A name alone has no sign.
 * @property {"comparison"} type
 * @property {string} name
 * @property {bigint} [mask]
 * @property {string} [sign]
 * @property {string} text The constant as it was written, without its quotes.
 * @property {boolean} isQuoted
 *
 * @typedef {{type: "search", text: string}} Search
 * @typedef {{type: "not", part: Expression}} Negation
 * @typedef {{type: "all" | "any", parts: Expression[]}} Junction
 * @typedef {Comparison | Search | Negation | Junction} Expression
 */

export class FilterError extends Error {}

export const QUOTING_ADVICE = "To search for text with signs in it, put it in quotes.";

const NESTING_MAX = 32;
const NAME_TOKEN = /[A-Za-z_][\w.]*(?=$|[\s()&|=<>~"']|![=~])/y;
const WORD_TOKEN = /[^\s()&|=<>~"']+/y;
const SIGN_TOKEN = /==|!=|<=|>=|!~|=~|[~<>=]/y;
const QUOTED_TOKEN = /"(?:\\["\\]|\\(?!["\\])|[^"\\])*"|'(?:\\['\\]|\\(?!['\\])|[^'\\])*'/y;
const UNIT_TOKEN = /(?:[nuµμm]?s|sec|min|h|[kmgt](?:i?b)?)(?=$|[\s)]|&&|\|\|)/iy;

/** Decimal, 0x, or octal as in C, of up to 64 bits. @param {string} text */
export function parseInteger(text) {
	const [, minus, digits] = /^(-?)(0x[\da-f]+|0[0-7]*|[1-9]\d*)$/i.exec(text) ?? [];
	if (!digits) return undefined;
	const size = BigInt(digits.replace(/^0(?=\d)/, "0o"));
	if (minus) return size <= 2n ** 63n ? -size : undefined;
	return size < 2n ** 64n ? size : undefined;
}

class ExpressionParser {
	/** @param {string} text */
	constructor(text) {
		this.text = text;
		this.offset = 0;
		this.depth = 0;
	}

	get rest() {
		return this.text.slice(this.offset).trimStart();
	}

	/** Gives the next token if it is that one, and else nothing. @param {RegExp | string} token */
	take(token) {
		const start = this.text.length - this.rest.length;
		let found = typeof token === "string" && this.text.startsWith(token, start) ? token : "";
		if (token instanceof RegExp) {
			token.lastIndex = start;
			found = token.exec(this.text)?.[0] ?? "";
		}
		this.offset = found ? start + found.length : this.offset;
		return found;
	}

	/** @param {string} what */
	expected(what) {
		const place = this.rest ? `where it says '${this.rest.slice(0, 20)}'` : "where it ends";
		return new FilterError(
			`Expected ${what} at column ${this.text.length - this.rest.length + 1}, ${place}. ${QUOTING_ADVICE}`,
		);
	}

	/** A backslash takes the meaning from the quote or a backslash, and is otherwise itself. */
	takeQuoted() {
		const quoted = this.take(QUOTED_TOKEN);
		if (!quoted && /^["']/.test(this.rest)) throw new FilterError("The closing quote is missing.");
		return quoted ? quoted.slice(1, -1).replace(new RegExp(`\\\\([\\\\${quoted[0]}])`, "g"), "$1") : undefined;
	}

	/** @param {Comparison} comparison */
	finishComparison(comparison) {
		comparison.sign = this.take(SIGN_TOKEN) || undefined;
		if (!comparison.sign) return comparison;
		const quoted = this.takeQuoted();
		comparison.isQuoted = quoted !== undefined;
		comparison.text = quoted ?? this.take(WORD_TOKEN);
		if (!comparison.isQuoted && !comparison.text) throw this.expected("a number or a text");
		if (!comparison.isQuoted && /^-?[\d.]+$/.test(comparison.text)) comparison.text += this.take(UNIT_TOKEN);
		return comparison;
	}

	/** @param {string} name */
	parseComparison(name) {
		/** @type {Comparison} */
		const comparison = { type: "comparison", name, text: "", isQuoted: false };
		if (this.take(/&(?!&)/y)) {
			const problem = this.expected("a number"),
				mask = parseInteger(this.take(WORD_TOKEN));
			if (mask === undefined) throw problem;
			comparison.mask = BigInt.asUintN(64, mask);
		}
		return this.finishComparison(comparison);
	}

	/** @returns {Expression} */
	parseGroup() {
		const inner = this.parseAlternatives();
		if (!this.take(")")) throw this.expected("')', '&&' or '||'");
		// As in "(op & 127) == 1".
		return inner.type === "comparison" && !inner.sign ? this.finishComparison(inner) : inner;
	}

	/** @returns {Expression} */
	parseSimpleTerm() {
		const name = this.take(NAME_TOKEN);
		if (name) return this.parseComparison(name);
		const text = this.takeQuoted() ?? this.take(WORD_TOKEN);
		if (!text) throw this.expected("a field's name or a word");
		return { type: "search", text };
	}

	/** @returns {Expression} */
	parseTerm() {
		if (++this.depth > NESTING_MAX) throw new FilterError(`It is nested more than ${NESTING_MAX} deep.`);
		/** @type {Expression} */
		let term;
		if (this.take("!")) term = { type: "not", part: this.parseTerm() };
		else term = this.take("(") ? this.parseGroup() : this.parseSimpleTerm();
		this.depth--;
		return term;
	}

	/** @returns {Expression} */
	parseConjunction() {
		const parts = [this.parseTerm()];
		while (this.take("&&") || /^\s+[^\s)|]/.test(this.text.slice(this.offset))) parts.push(this.parseTerm());
		return parts.length > 1 ? { type: "all", parts } : parts[0];
	}

	/** @returns {Expression} */
	parseAlternatives() {
		const parts = [this.parseConjunction()];
		while (this.take("||")) parts.push(this.parseConjunction());
		return parts.length > 1 ? { type: "any", parts } : parts[0];
	}
}

/** Throws a FilterError for what it does not understand. @param {string} text */
export function parseExpression(text) {
	const parser = new ExpressionParser(text),
		expression = parser.parseAlternatives();
	if (parser.rest) throw parser.expected("a comparison's sign, '&&' or '||'");
	return expression;
}
