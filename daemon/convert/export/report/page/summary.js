// What the page opens on: the command line's own answers for the whole report. Each line leads to its view.
import { addressOf, goToView } from "./address.js";
import { byId, element, setChildren } from "./elements.js";
import { eventChoices, measures } from "./measures.js";
import { cutRows, IS_LISTED, windowsWithin } from "./ranges.js";
import { rowCount, rows } from "./rows.js";
import { findings, source } from "./source.js";
import { viewOfCall, viewOfEvent, viewOfFile, viewOfFunction, viewOfLock, viewOfWhyLine } from "./summary_links.js";
import { countText } from "./text.js";

/** @import { View } from "./address.js" */
/** @import { Card } from "./source.js" */
/** @typedef {Record<string, string>} CardRow A cell without a value is "-". */
/**
 * @typedef {object} CardLayout
 * @property {string} title
 * @property {Record<string, string>} amounts The titles of the columns that come before the name, by their keys.
 * @property {(row: CardRow) => string} name
 * @property {(row: CardRow) => string} [remark]
 * @property {(row: CardRow) => Partial<View>} leadsTo
 */

const CARD_ROWS = 8;

/** @param {string} cell */
function unlessNull(cell) {
	return cell === "-" ? "" : cell;
}

/** Conditions and joins have no holder. @param {CardRow} row */
function describeLock({ kind, holder, holder_place: place }) {
	const isHeld = ["mutex", "rwlock", "semaphore"].includes(kind) && unlessNull(holder);
	return isHeld ? `${kind}, held by ${holder}${unlessNull(place) && ` in ${place}`}` : kind;
}

/** @type {Record<string, CardLayout>} */
const CARD_LAYOUTS = {
	diff: {
		title: "Functions that changed most",
		amounts: { base: "Base", new: "New", change: "Change", noise: "Noise" },
		name: row => row.function,
		leadsTo: row => viewOfFunction(row.function),
	},
	top: {
		title: `Top functions, by ${measures[0].label}`,
		amounts: { self: "Self", self_percent: "%", total: "Total" },
		name: row => row.function,
		remark: row => unlessNull(row.module),
		leadsTo: row => viewOfFunction(row.function),
	},
	locks: {
		title: "Locks",
		amounts: { wait_ns: "Waiting", waits: "Waits", max_ns: "Longest" },
		name: row => row.lock,
		remark: describeLock,
		leadsTo: viewOfLock,
	},
	syscalls: {
		title: "System calls",
		amounts: { on_cpu_ns: "On CPU", total_ns: "Total", calls: "Calls", errors: "Errors" },
		name: row => row.syscall,
		leadsTo: row => viewOfCall(row.syscall),
	},
	files: {
		title: "Files",
		amounts: { total_ns: "Time", calls: "Calls", read_bytes: "Read", written_bytes: "Written" },
		name: row => row.file,
		leadsTo: row => viewOfFile(row.file),
	},
	events: {
		title: "Events",
		amounts: { count: "Count" },
		name: row => row.label,
		leadsTo: row => viewOfEvent(row.name),
	},
};

/** @param {string} text @param {() => Partial<View>} leadsTo */
function makeLink(text, leadsTo) {
	/** @param {MouseEvent} click */
	const onclick = click => {
		if (click.ctrlKey || click.metaKey || click.shiftKey) return;
		click.preventDefault();
		goToView(leadsTo());
	};
	// Finding a wait takes a moment in a large report, so the address is worked out only when it may be needed.
	const complete = () => (link.href = addressOf(leadsTo()));
	const link = element("a", { href: "#", title: text, onclick, onfocus: complete, onpointerenter: complete }, text);
	return link;
}

/** @param {CardLayout} layout @param {Card} card */
function makeCardTable({ amounts, name, remark, leadsTo }, { rows: lines = [], rowCount: count = 0 }) {
	const table = element(
		"table",
		{},
		element("tr", {}, ...Object.values(amounts).map(title => element("th", {}, title)), element("td")),
		...lines.map(row =>
			element(
				"tr",
				{},
				...Object.keys(amounts).map(key => element("td", { className: "number" }, row[key])),
				element(
					"td",
					{ className: "name" },
					makeLink(name(row), () => leadsTo(row)),
					element("span", { className: "quiet", title: remark?.(row) ?? "" }, ` ${remark?.(row) ?? ""}`),
				),
			),
		),
	);
	table.style.setProperty("--amounts", String(Object.keys(amounts).length));
	return count > lines.length
		? [table, element("p", { className: "quiet" }, `and ${countText(count - lines.length)} more`)]
		: [table];
}

/**
 * A thread's line leads to its first place's longest wait, and a deeper line to that of the place above it.
 * @param {string} text
 */
function makeWhyText(text) {
	const lines = text
		.trimEnd()
		.split("\n")
		.map(line => /^( *[\d.]+ \w+ +[\d.]+% {2})( *)(.*)$/.exec(line)?.slice(1) ?? [line]);
	let thread = "",
		place = "";
	return element(
		"pre",
		{ tabIndex: 0 },
		...lines.flatMap(
			/** @returns {(Node | string)[]} */ ([amounts, indent, words], index) => {
				if (words === undefined)
					return [
						element("span", { className: "quiet" }, `${amounts.replace(/, which --limit 0 shows$/, "")}\n`),
					];
				if (indent.length > 2 || /^\[(running|unknown)/.test(words) || /^[\d,]+ more, /.test(words))
					return [`${amounts}${indent}${words}\n`];
				[thread, place] = indent ? [thread, words] : [words, lines[index + 1]?.[2] ?? ""];
				const [ownThread, ownPlace] = [thread, place];
				return [amounts + indent, makeLink(words, () => viewOfWhyLine(ownThread, ownPlace)), "\n"];
			},
		),
	);
}

/** None if it has nothing to say. @param {string} key @param {string} title @param {Card | undefined} card */
function makeCard(key, title, card) {
	if (!card || !(card.problem || card.text || card.rows?.length)) return [];
	const content = card.text ? [makeWhyText(card.text)] : card.rows ? makeCardTable(CARD_LAYOUTS[key], card) : [];
	// The page has a menu for choosing among the events, so that advice is not for its reader.
	const notes = card.problem
		? [`This is not known: ${card.problem}.`]
		: (card.notes?.filter(note => !note.endsWith("choose with --event")) ?? []);
	if (card.chargesOwnCode)
		notes.unshift(
			"Here a wait or a call counts for the program's own function. " +
				"The flame graph also has what that called, so its figures can differ.",
		);
	return [
		element(
			"article",
			{ id: `card-${key}` },
			element("h3", {}, title),
			...content,
			...notes.map(note => element("p", { className: "quiet note" }, note)),
		),
	];
}

/** A call that began before the report's time has a weight there, but is not counted. @returns {Card} */
function countEvents() {
	const states = new Uint8Array(rowCount),
		counts = source.events.map(() => 0);
	cutRows(windowsWithin(-Infinity, Infinity), states, new Float64Array(rowCount));
	states.forEach((state, row) => (counts[rows.event[row]] += state & IS_LISTED && rows.count[row]));
	const choices = [...eventChoices.values()].map(choice => ({
		...choice,
		count: choice.events.reduce((sum, event) => sum + counts[event], 0),
	}));
	const lines = choices.sort((a, b) => b.count - a.count).slice(0, CARD_ROWS);
	return {
		rows: lines.map(({ name, label, count }) => ({ name, label, count: countText(count) })),
		rowCount: choices.length,
	};
}

export function drawSummary() {
	/** @type {Record<string, Card | undefined>} */
	const cards = { ...findings.cards, events: source.hasRecords ? countEvents() : undefined };
	const made = Object.entries(CARD_LAYOUTS).flatMap(([key, { title }]) => makeCard(key, title, cards[key]));
	made.splice(2, 0, ...makeCard("why", "Why threads waited", cards.why));
	setChildren(byId("cards"), made);
	byId("summary").hidden = !made.length;
}
