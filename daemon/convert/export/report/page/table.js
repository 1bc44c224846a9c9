// Draws the table, which lists rows or their groups, and its controls.
import { bindInput, changeView, endGesture, view } from "./address.js";
import { bindKeys, byId, element, setChildren, showText, showValue } from "./elements.js";
import { currentChoice, currentEventListing, markTableEvents } from "./event_listing.js";
import { currentGroupListing } from "./group_listing.js";
import { ADDED_GROUPS } from "./groups.js";
import { LongList } from "./long_list.js";
import { eventChoices } from "./measures.js";
import { memo } from "./memo.js";
import { findOperand, listFieldNames } from "./operands.js";
import { cutRows, IS_LISTED, windowsWithin } from "./ranges.js";
import { hasSpans, ROW_IS_SUM, rowCount, rows } from "./rows.js";
import { currentRange, currentSelection } from "./selection.js";
import { source } from "./source.js";
import { countOf, countText } from "./text.js";

/** @import { Column, Listing } from "./event_listing.js" */
/** @import { EventChoice } from "./measures.js" */

const ROW_HEIGHT = 20,
	MEASURED_ROWS = 200,
	CHARACTER_PIXELS = 7.3,
	PAGE_ROWS = 12;
const COLUMN_CHARACTERS_MAX = 44,
	LAST_COLUMN_CHARACTERS_MAX = 200;

/** The place in the list that the keyboard is at, or -1. */
let tableCursor = -1;

function currentListing() {
	return currentGroupListing() ?? currentEventListing();
}

/** @type {Listing} */
let listing;

const rowList = new LongList(byId("rows"), index => {
	const item = listing.items[index];
	return element(
		"div",
		{
			role: "row",
			id: `line-${index}`,
			ariaSelected: String(index === tableCursor),
			onclick: () => pickLine(index),
		},
		...listing.columns.map(({ text, isAmount }) =>
			element("span", { role: "gridcell", className: isAmount ? "number" : "", title: text(item) }, text(item)),
		),
	);
});

/** @param {number} index */
function pickLine(index) {
	endGesture();
	if (index in listing.items) listing.pick(listing.items[index]);
}

/** By a sample of the items. A text that is still cut short shows on hovering. */
const sizeColumns = memo(
	/** @param {Column[]} columns @param {ArrayLike<number>} items */ (columns, items) => {
		const count = Math.min(items.length, MEASURED_ROWS);
		const measured = Array.from(
			{ length: count },
			(_, index) => items[Math.round((index * (items.length - 1)) / Math.max(1, count - 1))],
		);
		byId("grid").style.setProperty(
			"--columns",
			columns
				.map(({ title, text }, index) => {
					const most = index < columns.length - 1 ? COLUMN_CHARACTERS_MAX : LAST_COLUMN_CHARACTERS_MAX;
					const length = Math.max(title.length + 2, ...measured.map(item => text(item).length));
					const width = `${Math.ceil(Math.min(length, most) * CHARACTER_PIXELS) + 14}px`;
					return index < columns.length - 1 ? `min(${width}, 45vw)` : width;
				})
				.join(" "),
		);
	},
);

const drawColumns = memo(
	/** @param {Column[]} columns @param {string} sort */ (columns, sort) => {
		const focused = [...byId("columns").children].findIndex(heading => heading.contains(document.activeElement));
		setChildren(
			byId("columns"),
			columns.map(({ key, title, isAmount, startsDescending }) => {
				const order = { [key]: "ascending", [`-${key}`]: "descending" }[sort] ?? "none";
				const isNextDescending = order === "none" ? startsDescending : order === "ascending";
				const onclick = () => changeView({ sort: isNextDescending ? `-${key}` : key });
				return element(
					"div",
					{ role: "columnheader", className: isAmount ? "number" : "", ariaSort: order },
					key ? element("button", { onclick }, title) : title,
				);
			}),
		);
		byId("columns").children[focused]?.querySelector("button")?.focus();
	},
);

/**
 * The rows that a selection lists, and the events that are in it only as sums.
 * @param {Uint8Array} states
 * @param {Uint8Array} isShown
 */
function countListed(states, isShown) {
	const { event, flags, count } = rows;
	let listed = 0,
		summed = 0;
	for (let row = 0; row < states.length; row++) {
		if (!(states[row] & IS_LISTED) || !isShown[event[row]]) continue;
		if (flags[row] & ROW_IS_SUM) summed += count[row];
		else listed++;
	}
	return { listed, summed };
}

const countAllRows = memo(
	/** @param {Uint8Array} isShown */ isShown => {
		const states = new Uint8Array(rowCount);
		cutRows(windowsWithin(-Infinity, Infinity), states, new Float64Array(rowCount));
		return countListed(states, isShown).listed;
	},
);

const describeRows = memo(
	/** @param {import("./selection.js").Selection} selection @param {Uint8Array} isShown @param {number} groupCount */
	({ states }, isShown, groupCount) => {
		const { listed, summed } = countListed(states, isShown);
		return (
			`${countText(listed)} of ${countText(countAllRows(isShown))} rows` +
			(groupCount < 0 ? "" : `, in ${countOf(groupCount, "group")}`) +
			(summed ? `; ${countOf(summed, "more event")} only as sums` : "")
		);
	},
);

/** A field from the address stays on offer, though the event may lack it. */
const offerFields = memo(
	/** @param {EventChoice | undefined} choice @param {string} group @param {string} sum */ (choice, group, sum) => {
		const fields = fieldNamesOf(choice),
			numeric = [...fields.keys()].filter(name => fields.get(name));
		/** @param {string} none @param {string[]} names */
		const options = (none, names) => [
			new Option(none, ""),
			...[...new Set(names.filter(Boolean))].map(name => new Option(name, name)),
		];
		setChildren(
			byId("group"),
			options("nothing", ["event", ...ADDED_GROUPS.keys(), "comm", "cpu", ...fields.keys(), group]),
		);
		setChildren(byId("sum"), options("nothing", [hasSpans ? "duration_ns" : "", ...numeric, sum]));
	},
);

const fieldNamesOf = memo(
	/** @param {EventChoice | undefined} choice */
	choice => listFieldNames(choice?.events ?? [...eventChoices.values()].flatMap(({ events }) => events)),
);

const layOutRows = memo(
	/** @param {Listing["items"]} items @param {number} current */ (items, current) => {
		rowList.setItems(items.length, index => index * ROW_HEIGHT);
		tableCursor = current < 0 ? -1 : items.indexOf(current);
		if (tableCursor < 0) rowList.box.scrollTop = 0;
		else rowList.reveal(tableCursor);
	},
);

/** Where a count of rows could surprise. */
function explainRows() {
	const choice = currentChoice(),
		roles = new Set(
			(choice ? [choice] : [...eventChoices.values()]).map(({ events }) => source.events[events[0]].role),
		);
	const [noun, ends] = roles.has("slice") ? ["slice", "ends"] : ["call", "exit"];
	if (!roles.has("slice") && !roles.has("call")) return "";
	return currentRange()
		? `A ${noun} that starts before the range has no row, but its time there counts.`
		: `A ${noun} and its ${ends} are one row.`;
}

/** @param {boolean} isGrouped */
function describeGroupProblem(isGrouped) {
	if (view.group && !isGrouped) return `There is no field '${view.group}' to group by.`;
	return isGrouped && view.sum && !findOperand(view.sum) ? `There is no field '${view.sum}' to add up.` : "";
}

export function drawTable() {
	const choice = currentChoice(),
		isGrouped = currentGroupListing() !== null;
	listing = currentListing();
	offerFields(choice, view.group, view.sum);
	showValue("event", choice?.name ?? "");
	showValue("group", view.group);
	showValue("sum", view.sum);
	byId("sum-label").hidden = !isGrouped;
	byId("details").hidden = isGrouped;
	showText("group-problem", describeGroupProblem(isGrouped));
	showText(
		"row-count",
		describeRows(currentSelection(), markTableEvents(choice), isGrouped ? listing.items.length : -1),
	);
	showText("row-note", explainRows());
	sizeColumns(listing.columns, listing.measuredItems);
	drawColumns(listing.columns, listing.sort);
	layOutRows(listing.items, listing.current());
	rowList.draw();
	rowList.box.setAttribute("aria-activedescendant", tableCursor < 0 ? "" : `line-${tableCursor}`);
}

/** A row is picked as soon as the keyboard is at it, and a group only with Enter. @param {number} count */
function moveTableCursor(count) {
	if (!listing.items.length) return;
	tableCursor = Math.max(0, Math.min(listing.items.length - 1, tableCursor + count));
	rowList.reveal(tableCursor);
	if (!currentGroupListing()) listing.pick(listing.items[tableCursor]);
	drawTable();
}

export function startTable() {
	setChildren(byId("event"), [
		...(eventChoices.size === 1 ? [] : [new Option("all events", "")]),
		...[...eventChoices.values()].map(({ name, label }) => new Option(label, name)),
	]);
	bindInput("event", "event");
	bindInput("group", "group");
	bindInput("sum", "sum");
	rowList.box.addEventListener("scroll", () => (byId("columns").scrollLeft = rowList.box.scrollLeft));
	byId("columns").onscroll = () => (rowList.box.scrollLeft = byId("columns").scrollLeft);
	bindKeys(rowList.box, {
		ArrowUp: () => moveTableCursor(-1),
		ArrowDown: () => moveTableCursor(1),
		PageUp: () => moveTableCursor(-PAGE_ROWS),
		PageDown: () => moveTableCursor(PAGE_ROWS),
		Home: () => moveTableCursor(-Infinity),
		End: () => moveTableCursor(Infinity),
		Enter: () => pickLine(tableCursor),
	});
}
