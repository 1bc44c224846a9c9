// Compares a report with the command line. Prints how many figures it has compared, and fails if any two differ.
// Usage: node agreement.mjs totals|filters|whys ROUNDS SOURCE [OPTION]...
import { execFileSync } from "node:child_process";
import { complain, openReport, readAll, setView, watchReport, withPage } from "./browser.mjs";
import { makeExpression, seededChance } from "./expressions.mjs";

const [check, rounds, ...sourceAndOptions] = process.argv.slice(2);
const chance = seededChance(1);
const UNIT_DIVISORS = { thousandths: 1e3, millionths: 1e6, billionths: 1e9 };
let comparisonCount = 0;

/** Gives the lines of its output, or null if it refuses the question. */
function ask(...words) {
	try {
		const options = { encoding: "utf8", maxBuffer: Infinity, stdio: ["ignore", "pipe", "pipe"] };
		return execFileSync("tracectl", [words[0], ...sourceAndOptions, ...words.slice(1)], options)
			.split("\n")
			.filter(Boolean);
	} catch (error) {
		if (error.status === 2) return null;
		throw error;
	}
}

const askJson = (...words) => ask(...words, "--json").map(line => JSON.parse(line));
const countRows = (...words) => ask("events", "--json", "--fields", "time_ns", ...words)?.length;
const totalOfTop = (...words) =>
	askJson("top", "--by", "process", "--limit", "0", ...words).reduce((sum, { self }) => sum + self, 0);
const firstNumber = text => Number(/[\d,.]+/.exec(text)[0].replaceAll(",", ""));
const read = async (page, selector) => (await readAll(page, selector)).join("\n");
const options = (page, selector) =>
	page.$$eval(`${selector} option`, all => all.map(({ value, label }) => ({ value, label })));

function compare(what, inPage, onCommandLine) {
	comparisonCount++;
	if (inPage !== onCommandLine && !(Math.abs(inPage - onCommandLine) <= 1e-9 * onCommandLine))
		complain(`${what}: the page has\n${inPage}\nand the command line\n${onCommandLine}`);
}

async function flameTotal(page) {
	const exact = await page.$eval("#flame-total", total => total.title);
	return firstNumber(exact) / (UNIT_DIVISORS[exact.split(" ")[1]] ?? 1);
}

/** Those whose rows are all their records, unlike exits. */
async function listWholeEvents(page) {
	return (await options(page, "#event")).filter(({ value, label }) => value === label).map(({ value }) => value);
}

/** --event alone would also take the events that came in its payloads. */
const eventOption = name => [
	"--event",
	name.replace(/[\\*?[]/g, "\\$&"),
	"--where",
	`event == ${JSON.stringify(name)}`,
];

/** A thread and a range around one of some records, as the page's address and as options. */
function chooseSelection(records) {
	const [record, other] = [chance.pick(records), chance.pick(records)],
		view = {},
		words = [];
	if (record.tid > 0 && chance.of(0.5)) {
		view.thread = record.tid;
		words.push("--tid", record.tid);
	}
	if (!sourceAndOptions.includes("--time-start")) {
		const reach = Math.max(record.duration_ns ?? 0, chance.of(0.5) ? Math.abs(other.time_ns - record.time_ns) : 0);
		view.from = (Math.max(0, record.time_ns - Math.floor(reach * chance.next())) / 1e9).toFixed(9);
		view.to = ((record.time_ns + 1 + Math.floor(reach * chance.next())) / 1e9).toFixed(9);
		words.push("--time-start", view.from, "--time-end", view.to);
	}
	return { view, words };
}

async function compareSummary(page) {
	const shown = await page.$$eval("#card-top tr", lines =>
		lines.slice(1).map(({ cells }) => `${cells[0].textContent} ${cells[3].firstChild.textContent}`),
	);
	const printed = ask("top", "--limit", "8")
		.slice(1)
		.map(line => line.trim().split(/ {2,}/));
	compare(
		"the top functions",
		shown.join("\n"),
		printed.map(cells => `${cells[0]} ${cells.slice(5).join("  ")}`).join("\n"),
	);
	compare("the first total", await flameTotal(page), totalOfTop());
}

async function compareTotals(page, description) {
	const facts = await read(page, "#facts"),
		measures = (await options(page, "#measure")).map(({ value }) => value);
	const events = await listWholeEvents(page),
		hasTimes = await page.$eval("#timeline", timeline => !timeline.hidden);
	if (/^[\d,]+ events?/.test(facts)) compare("the events", firstNumber(facts), description.selected);
	await compareSummary(page);
	for (let round = 0; round < rounds && events.length; round++) {
		// Events with a weight can go wrong in more ways.
		const weighed = events.filter(name =>
			measures.some(label => label.startsWith(`${name}: `) && !label.endsWith(": records")),
		);
		const event = round % 3 < 2 && weighed.length ? weighed[round % weighed.length] : chance.pick(events);
		const records = askJson("events", ...eventOption(event), "--limit", "3000");
		const { view, words } = hasTimes && records.length ? chooseSelection(records) : { view: {}, words: [] };
		await setView(page, { ...view, event });
		compare(
			`the rows of ${event} ${words}`,
			firstNumber(await read(page, "#row-count")),
			countRows(...eventOption(event), ...words),
		);
		compare(`the total ${words}`, await flameTotal(page), totalOfTop(...words));
		for (const measure of measures.filter(label => label.startsWith(`${event}: `))) {
			await setView(page, { ...view, measure });
			compare(
				`${measure} ${words}`,
				await flameTotal(page),
				totalOfTop(...eventOption(event), ...words, ...(measure.endsWith(": records") ? ["--counts"] : [])),
			);
		}
	}
}

/**
 * What --where refuses must get a message, though that may say that words are searched for; or else it has one of the
 * page's own names.
 */
async function compareFilters(page) {
	const events = await listWholeEvents(page);
	const records = new Map(events.map(event => [event, askJson("events", ...eventOption(event), "--limit", "300")]));
	for (let round = 0; round < rounds; round++) {
		const event = chance.pick(events),
			where = makeExpression(chance, records.get(event), [...records.values()].flat());
		const expected = countRows(...eventOption(event), "--where", where);
		await setView(page, { where, event });
		const [problem, notes] = [await read(page, "#problem"), await read(page, "#selection-notes")];
		if (expected === undefined)
			compare(
				`whether ${where} gets a message`,
				Boolean(problem || notes || /\b(time|duration)\b/i.test(where)),
				true,
			);
		else
			compare(
				`the rows of ${event} where ${where}`,
				problem || firstNumber(await read(page, "#row-count")),
				expected,
			);
	}
}

/** The command line parts idle time from the rest, and so has other shares; and equal branches may swap places. */
function causesInTree(lines) {
	const totals = new Map(),
		above = [];
	for (const line of lines) {
		const [, amount, unit, indent, text] = /^ *([\d.]+) (\w+) +[\d.]+% {2}( *)(.*)$/.exec(line) ?? [];
		if (!text || text.endsWith("under 1%")) continue;
		above.splice(indent.length / 2, Infinity, text);
		totals.set(
			above.join(" > "),
			(totals.get(above.join(" > ")) ?? 0) + amount * { ns: 1, us: 1e3, ms: 1e6, s: 1e9 }[unit],
		);
	}
	return totals;
}

async function compareWhys(page) {
	await setView(page, { where: "duration_ns > 0", event: "off-cpu", sort: "-duration" });
	await page.focus("#rows");
	for (let round = 0; round < rounds; round++) {
		await page.keyboard.press(round < rounds / 2 ? "ArrowDown" : "PageDown");
		const words = (await read(page, "#why-notes")).split("tracectl why ")[1].split(" ");
		const shown = causesInTree((await read(page, "#why-tree")).split("\n")),
			printed = causesInTree(ask("why", ...words));
		const whole = Math.max(...shown.values());
		// Both round to three digits, and prune under 1%.
		for (const chain of new Set([...shown.keys(), ...printed.keys()])) {
			const [inPage, onCommandLine] = [shown.get(chain), printed.get(chain)];
			const slack = inPage && onCommandLine ? 0.011 * inPage : 0.011 * whole;
			compare(
				`${words.join(" ")}: ${chain}`,
				inPage,
				Math.abs((inPage ?? 0) - (onCommandLine ?? 0)) <= slack ? inPage : onCommandLine,
			);
		}
	}
}

const description = JSON.parse(ask("convert", "-o", "agreement.html", "--json").join(""));

await withPage(async page => {
	watchReport(page);
	await openReport(page, "agreement.html");
	await { totals: compareTotals, filters: compareFilters, whys: compareWhys }[check](page, description);
});
console.log(comparisonCount);
