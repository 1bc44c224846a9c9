// What the page opens on: the command line's own answers for the whole report. Each line leads to its view.
import { addressOf, goToView } from "./address.js";
import { byId, element, setChildren } from "./elements.js";
import { eventChoices, measureOfChoice, measures } from "./measures.js";
import { pickingStep } from "./picked.js";
import { withMargins, zoomOf } from "./sight.js";
import { findings, source } from "./source.js";
import { stepCount, steps, taskText, waitText } from "./steps.js";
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

/** @param {(event: import("./source.js").EventKind) => boolean} isWanted */
function findChoice(isWanted) {
	return [...eventChoices.values()].find(({ events }) => isWanted(source.events[events[0]]));
}

/** A frame without a name is given that of its callee, in brackets. @param {string} name */
function searchFor(name) {
	const exact = source.names.some(([known]) => known === name) ? name : name.replace(/ \(in .*\)$/, "");
	return { pane: "flame", search: exact === "[no stack]" || exact === "-" ? "" : `"${exact}"` };
}

/** @param {CardRow} row @returns {Partial<View>} */
function viewOfLock({ address, pid, waiting_stack: stack }) {
	const futex = findChoice(({ name }) => name.endsWith("sys_enter_futex")), choice = futex ?? findChoice(({ role }) => role === "wait");
	const measure = choice ? measureOfChoice(choice).label : "";
	return { ...searchFor(stack.split(" < ")[0]), measure, where: futex && address !== "-" ? `uaddr == ${address} && pid == ${pid}` : "" };
}

/** @param {CardRow} row @returns {Partial<View>} */
function viewOfCall({ syscall }) {
	const event = findChoice(({ name }) => name.endsWith(`sys_enter_${syscall}`) || name.endsWith(`syscall_entry_${syscall}`))?.name ?? "";
	return { pane: "table", event, only: event && `event=${event}`, sort: "-duration" };
}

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
		leadsTo: row => searchFor(row.function),
	},
	top: {
		title: `Top functions, by ${measures[0].label}`,
		amounts: { self: "Self", self_percent: "%", total: "Total" },
		name: row => row.function,
		remark: row => unlessNull(row.module),
		leadsTo: row => searchFor(row.function),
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
		leadsTo: viewOfCall,
	},
	files: {
		title: "Files",
		amounts: { total_ns: "Time", calls: "Calls", read_bytes: "Read", written_bytes: "Written" },
		name: row => row.file,
		leadsTo: row => ({ pane: "table", only: `file=${row.file}`, sort: "-duration" }),
	},
	events: {
		title: "Events",
		amounts: { count: "Count" },
		name: row => row.label,
		leadsTo: row => ({ pane: "table", event: row.name }),
	},
};

/** @param {string} text @param {() => Partial<View>} leadsTo */
function makeLink(text, leadsTo, href = addressOf(leadsTo())) {
	/** @param {MouseEvent} click */
	const onclick = click => {
		if (click.ctrlKey || click.metaKey || click.shiftKey)
			return;
		click.preventDefault();
		goToView(leadsTo());
	};
	return element("a", { href, onclick, title: text }, text);
}

/** @param {CardLayout} layout @param {Card} card */
function makeCardTable({ amounts, name, remark, leadsTo }, { rows: lines = [], rowCount: count = 0 }) {
	const table = element("table", {},
		element("tr", {}, ...Object.values(amounts).map(title => element("th", {}, title)), element("td")),
		...lines.map(row => element("tr", {},
			...Object.keys(amounts).map(key => element("td", { className: "number" }, row[key])),
			element("td", { className: "name" }, makeLink(name(row), () => leadsTo(row)),
				element("span", { className: "quiet", title: remark?.(row) ?? "" }, ` ${remark?.(row) ?? ""}`)))));
	table.style.setProperty("--amounts", String(Object.keys(amounts).length));
	return count > lines.length ? [table, element("p", { className: "quiet" }, `and ${countText(count - lines.length)} more`)] : [table];
}

/** The longest wait that a line of the tree stands for. @param {string} thread @param {string} place @returns {Partial<View>} */
function viewOfWhyLine(thread, place) {
	const name = thread.replace(/ \(\d+( threads)?\)$/, ""), fits = new Map();
	let longest = -1;
	for (let step = 0; step < stepCount; step++) {
		if (longest >= 0 && steps.end[step] - steps.start[step] <= steps.end[longest] - steps.start[longest])
			continue;
		const wait = { stack: steps.stack[step], lock: steps.lock[step] }, key = `${steps.task[step]} ${wait.stack} ${wait.lock}`;
		if (!fits.has(key))
			fits.set(key, taskText(steps.task[step]) === name && (place === waitText(wait) || place.startsWith(`${waitText(wait)} [`)));
		longest = fits.get(key) ? step : longest;
	}
	if (longest < 0)
		return { pane: "timeline", threads: name.split("/").at(-1) };
	return { pane: "timeline", ...pickingStep(longest), zoom: zoomOf(withMargins({ start: steps.start[longest], end: steps.end[longest] }, 0.5)) };
}

/** A thread's line leads to its first place's longest wait, and a deeper line to that of the place above it. @param {string} text */
function makeWhyText(text) {
	const lines = text.trimEnd().split("\n").map(line => /^( *[\d.]+ \w+ +[\d.]+% {2})( *)(.*)$/.exec(line)?.slice(1) ?? [line]);
	let thread = "", place = "";
	return element("pre", { tabIndex: 0 }, ...lines.flatMap(/** @returns {(Node | string)[]} */ ([amounts, indent, words], index) => {
		if (words === undefined)
			return [element("span", { className: "quiet" }, `${amounts.replace(/, which --limit 0 shows$/, "")}\n`)];
		if (indent.length > 2 || words.startsWith("[") || /^[\d,]+ more, /.test(words))
			return [`${amounts}${indent}${words}\n`];
		[thread, place] = indent ? [thread, words] : [words, lines[index + 1]?.[2] ?? ""];
		const [ownThread, ownPlace] = [thread, place];
		return [amounts + indent, makeLink(words, () => viewOfWhyLine(ownThread, ownPlace), "#pane=timeline"), "\n"];
	}));
}

/** None if it has nothing to say. @param {string} key @param {string} title @param {Card | undefined} card */
function makeCard(key, title, card) {
	if (!card || !(card.problem || card.text || card.rows?.length))
		return [];
	const content = card.text ? [makeWhyText(card.text)] : card.rows ? makeCardTable(CARD_LAYOUTS[key], card) : [];
	// The page has a menu for choosing among the events, so that advice is not for its reader.
	const notes = card.problem ? [`This is not known: ${card.problem}.`] : card.notes?.filter(note => !note.endsWith("choose with --event")) ?? [];
	return [element("article", { id: `card-${key}` }, element("h3", {}, title), ...content,
		...notes.map(note => element("p", { className: "quiet note" }, note)))];
}

export function drawSummary() {
	const choices = [...eventChoices.values()].sort((a, b) => b.count - a.count);
	const lines = choices.slice(0, CARD_ROWS).map(({ name, label, count }) => ({ name, label, count: countText(count) }));
	/** @type {Record<string, Card | undefined>} */
	const cards = { ...findings.cards, events: source.hasRecords ? { rows: lines, rowCount: choices.length } : undefined };
	const made = Object.entries(CARD_LAYOUTS).flatMap(([key, { title }]) => makeCard(key, title, cards[key]));
	made.splice(2, 0, ...makeCard("why", "Why threads waited", cards.why));
	setChildren(byId("cards"), made);
	byId("summary").hidden = !made.length;
}
