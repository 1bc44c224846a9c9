// The table of events. With one event chosen, each of its fields has a column.
import { data, eventCounts, hasDurations, presentEvents, rows, threadCells, threads } from "./data.js";
import { byId, element, inputById, LongList, setChildren } from "./elements.js";
import { argumentsText, numberOf, parseFilter } from "./filter.js";
import { pickRow, selectedShare, selection, selectionEvents } from "./selection.js";
import { countOf, countText, durationText } from "./text.js";

/** @import { Row } from "./data.js" */
/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string} text
 * @property {(row: Row) => number} [number] What it is sorted by, before its text.
 * @property {boolean} [isRightAligned]
 * @property {boolean} [startsDescending]
 */

const ROW_HEIGHT = 20, MEASURED_ROWS = 200, CHARACTER_PIXELS = 7.3, COLUMN_CHARACTERS_MAX = 200, ALL_EVENTS = -1;

/** @type {Column[]} */
let columns = [];
/** @type {Row[]} */
let listed = [];
let order = { column: 0, isDescending: false };

/** @param {number} event @returns {Column[]} */
function listColumns(event) {
	/** @type {Column[]} */
	const list = [{ title: "Time (s)", text: row => (row.time / 1e9).toFixed(6), number: row => row.time, isRightAligned: true }];
	if (hasDurations) {
		list.push({
			title: "Duration",
			text: row => row.duration < 0 ? "" : `${row.isClipped ? "≥ " : ""}${durationText(row.duration)}`,
			number: row => row.duration,
			isRightAligned: true,
			startsDescending: true,
		});
	}
	list.push({ title: "Thread", text: row => threads[row.thread].label });
	if (event === ALL_EVENTS)
		return [...list, { title: "Event", text: row => data.events[row.event].name }, { title: "Arguments", text: argumentsText }];
	data.events[event].fields.forEach((title, index) =>
		list.push({ title, text: row => row.values[index], number: row => numberOf(row.values[index]) }));
	return list;
}

/** By a sample of the rows. A text that is still cut short shows on hovering. @param {Row[]} candidates */
function sizeColumns(candidates) {
	const stride = Math.ceil(candidates.length / MEASURED_ROWS);
	const measured = candidates.filter((_, index) => (candidates.length - 1 - index) % stride === 0);
	byId("grid").style.setProperty("--columns", columns.map(({ title, text }) => {
		const length = Math.max(title.length + 2, ...measured.map(row => text(row).length));
		return `${Math.ceil(Math.min(length, COLUMN_CHARACTERS_MAX) * CHARACTER_PIXELS) + 14}px`;
	}).join(" "));
}

/** @param {Row[]} unsorted In order of time, which ties keep. */
function sortRows(unsorted) {
	const { text, number } = columns[order.column], sign = order.isDescending ? -1 : 1;
	const keyed = unsorted.map(row => {
		const value = number?.(row) ?? NaN;
		return Number.isNaN(value) ? { row, value: Infinity, text: text(row) } : { row, value, text: "" };
	});
	keyed.sort((a, b) => sign * (a.value - b.value || Number(a.text > b.text) - Number(a.text < b.text)));
	return keyed.map(({ row }) => row);
}

/** @param {() => void} update */
function drawColumns(update) {
	setChildren(byId("columns"), columns.map(({ title, isRightAligned, startsDescending = false }, column) => {
		const isSorted = column === order.column;
		return element("button", {
			role: "columnheader",
			className: isRightAligned ? "number" : "",
			ariaSort: !isSorted ? "none" : order.isDescending ? "descending" : "ascending",
			onclick: () => {
				order = { column, isDescending: isSorted ? !order.isDescending : startsDescending };
				update();
			},
		}, title);
	}));
}

/** @param {Row} row */
function rowElement(row) {
	return element("div", { role: "row", ariaCurrent: String(row === selection.row), onclick: () => pickRow(row) },
		...columns.map(({ text, isRightAligned }) =>
			element("span", { role: "cell", className: isRightAligned ? "number" : "", title: text(row) }, text(row))));
}

export function startTable() {
	const list = new LongList(byId("rows"), ROW_HEIGHT, index => rowElement(listed[index]));
	/** @param {{event: number}} sum */
	let isOfEvent = sum => sum.event >= 0;

	function update() {
		const selected = rows.filter(row => isOfEvent(row) && selectedShare(row));
		const leftOut = threadCells.reduce((sum, cell) => sum + (isOfEvent(cell) ? selectedShare(cell) * cell.count : 0), 0);
		listed = sortRows(selected.filter(parseFilter(inputById("filter").value)));
		byId("row-count").textContent = (listed.length < selected.length ? `${countText(listed.length)} of ` : "") +
			countOf(selected.length, "row") + (leftOut ? `; ${countText(leftOut)} more left out` : "");
		drawColumns(update);
		list.box.scrollTop = 0;
		list.draw(listed.length);
	}
	function chooseEvent() {
		const event = Number(inputById("event").value);
		isOfEvent = sum => event === ALL_EVENTS || sum.event === event;
		columns = listColumns(event);
		order = { column: 0, isDescending: false };
		sizeColumns(rows.filter(isOfEvent));
		update();
	}
	setChildren(byId("event"), [
		...presentEvents.length === 1 ? [] : [new Option("all events", String(ALL_EVENTS))],
		...presentEvents.map(event => new Option(`${data.events[event].name} (${countText(eventCounts[event])})`, String(event))),
	]);
	byId("event").onchange = chooseEvent;
	byId("filter").oninput = update;
	list.box.onscroll = () => byId("columns").scrollLeft = list.box.scrollLeft;
	list.box.onkeydown = event => {
		const step = Number(event.key === "ArrowDown") - Number(event.key === "ArrowUp");
		const next = listed[listed.findIndex(row => row === selection.row) + step];
		if (step && next) {
			event.preventDefault();
			pickRow(next);
		}
	};
	selectionEvents.addEventListener("scope", update);
	selectionEvents.addEventListener("pick", () => {
		const index = listed.findIndex(row => row === selection.row);
		if (index >= 0)
			list.reveal(index);
		list.draw();
	});
	chooseEvent();
}
