// Makes expressions for --where at random, from the names and values of real records.
// The same seed gives the same ones.

export function seededChance(seed) {
	let state = seed;
	const next = () => (state = (state * 48271) % 2147483647) / 2147483647;
	return { next, of: share => next() < share, pick: list => list[Math.floor(next() * list.length)] };
}

/** Each name that an expression can use of a record, with its value. */
function listOperands({ pid, tid, cpu, comm, event, duration_ns, fields }) {
	const own = { pid, tid, cpu, comm, event, duration_ns };
	const flatten = (name, value) =>
		value?.constructor === Object
			? Object.entries(value).flatMap(([key, member]) => flatten(`${name}.${key}`, member))
			: [[name, value]];
	return [
		...Object.entries(own),
		...Object.entries(fields).flatMap(([name, value]) => flatten(name in own ? `fields.${name}` : name, value)),
	].filter(
		([name, value]) =>
			/^[a-z_][\w.]*$/i.test(name) && value !== null && value !== undefined && !Array.isArray(value),
	);
}

function numberComparison(chance, name, value) {
	const order = chance.pick(["<", "<=", ">", ">="]),
		sign = chance.pick(["==", "=", "!=", order, order]);
	if (typeof value === "number" && !Number.isInteger(value)) return [name, order, value.toFixed(2)];
	const number = BigInt(value) + BigInt(chance.pick([0, 0, 0, 1, -1])),
		size = number < 0 ? -number : number,
		minus = number < 0 ? "-" : "";
	const mask = chance.pick(["1", "127", "0x80", "-4", "0xff00000000000000"]);
	return chance.pick([
		[name, sign, number],
		[name, sign, number],
		[name, sign, `${minus}0x${size.toString(16)}`],
		[name, sign, `${minus}0${size.toString(8)}`],
		[name, order, `${number}.5`],
		[name, sign, chance.pick(["true", "false", "0", "-1", "18446744073709551615", "-9223372036854775808"])],
		[name],
		[name, "&", mask],
		[`(${name} & ${mask})`, sign, BigInt.asUintN(64, number & BigInt(mask))],
	]);
}

function textComparison(chance, name, value) {
	const quote = text => `"${text.replace(/["\\]/g, "\\$&")}"`,
		cut = Math.floor(chance.next() * value.length);
	const [before, letter, after] = [value.slice(0, cut), value.slice(cut, cut + 1), value.slice(cut + 1)];
	const glob = chance.pick([
		`${before}*`,
		`*${after}`,
		`${before}?${after}`,
		`*${letter}*${after.slice(-1)}`,
		`${before}[a-m${letter}]*`,
		`[!${letter}]*`,
		"*[[:digit:]]*",
		`${before}\\${letter}*`,
		"[",
		"*[]a]*",
		`${before}??${after}`,
	]);
	return chance.pick([
		[name, chance.pick(["==", "!=", "="]), quote(value)],
		[name, "==", /^[\w./:-]+$/.test(value) ? value.split(":").at(-1) : quote(value.toUpperCase())],
		[name, chance.pick(["~", "=~", "!~"]), quote(glob)],
		[name, "~", `'${glob.replace(/['\\]/g, "\\$&")}'`],
	]);
}

function makeTerm(chance, records, depth) {
	if (depth && chance.of(0.5)) {
		const parts = [makeTerm(chance, records, depth - 1), makeTerm(chance, records, depth - 1)];
		return chance.pick([
			parts.join(" && "),
			parts.join("||"),
			`(${parts.join(" || ")})`,
			`!(${parts.join("&&")})`,
			`!${parts[0]}`,
		]);
	}
	const [name, value] = chance.pick(listOperands(chance.pick(records)));
	const isText = typeof value === "string" && !/^(0x[\da-f]+|-?\d{16,})$/.test(value);
	const spelled = chance.of(0.15) && !name.includes(".") ? name.toUpperCase() : name;
	return (isText ? textComparison : numberComparison)(chance, spelled, value).join(chance.pick([" ", " ", ""]));
}

/** Most are about the first records. Some are about other events' fields, and some have a mistake in them. */
export function makeExpression(chance, records, otherRecords) {
	const text = makeTerm(chance, chance.of(0.85) ? records : otherRecords, 2),
		cut = Math.floor(chance.next() * text.length);
	const damaged = text.slice(0, cut) + chance.pick(["", "(", "=", '"', "&", " ", "<"]) + text.slice(cut + 1);
	return (chance.of(0.15) && damaged.trim() ? damaged : text).toWellFormed();
}
