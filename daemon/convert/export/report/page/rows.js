// The rows that rows.c wrote, with an array for each column. A row is known by its index.
import { NumberReader, unpackBlocks } from "./blocks.js";
import { source } from "./source.js";
import { valueAt } from "./values.js";

export const ROW_HAS_SPAN = 1,
	ROW_IS_CLIPPED = 2,
	ROW_WEIGHS_SPAN = 4,
	ROW_IS_SLICE = 8,
	ROW_IS_SUM = 16;

export const { rowCount } = source;
export const rows = {
	flags: new Uint8Array(rowCount),
	event: new Uint32Array(rowCount),
	task: new Uint32Array(rowCount),
	node: new Uint32Array(rowCount),
	cpu: new Int32Array(rowCount),
	count: new Float64Array(rowCount),
	weight: new Float64Array(rowCount),
	start: new Float64Array(rowCount),
	duration: new Float64Array(rowCount),
	/** A range takes the row if it holds this moment. */
	selectionTime: new Float64Array(rowCount),
	/** The row of the slice that a slice lies in, or -1. */
	parent: new Int32Array(rowCount).fill(-1),
	/** Where its fields' values begin in `values`. A sum has none. */
	firstValue: new Uint32Array(rowCount + 1),
	values: new Uint32Array(source.rowValueCount),
};

/** @param {NumberReader} reader */
function readRows(reader) {
	const lastValues = source.events.map(({ fields }) => new Uint32Array(fields.length));
	const sliceRows = new Map(),
		parentIds = new Map();
	for (let row = 0, start = 0, slot = 0; row < rowCount; row++) {
		const flags = (rows.flags[row] = reader.next()),
			last = lastValues[(rows.event[row] = reader.next())];
		rows.task[row] = reader.next();
		rows.node[row] = reader.next();
		rows.cpu[row] = reader.next() - 1;
		rows.count[row] = reader.next();
		rows.start[row] = rows.selectionTime[row] = start += reader.nextSigned();
		if (flags & ROW_HAS_SPAN) {
			rows.duration[row] = reader.next();
			rows.selectionTime[row] += reader.nextSigned();
		}
		const weight = reader.next();
		rows.weight[row] = weight ? weight - 1 : rows.duration[row];
		if (flags & ROW_IS_SLICE) {
			sliceRows.set(reader.next(), row);
			parentIds.set(row, reader.next());
		}
		for (let field = 0; field < last.length && !(flags & ROW_IS_SUM); field++)
			rows.values[slot++] = last[field] += reader.nextSigned();
		rows.firstValue[row + 1] = slot;
	}
	parentIds.forEach((id, row) => (rows.parent[row] = sliceRows.get(id) ?? -1));
	if (reader.offset !== reader.bytes.length) throw new Error("its rows are damaged");
}

readRows(new NumberReader(await unpackBlocks("rows")));

/** All rows by their starts. Of those that start together, the longest comes first. */
export const timeOrder = Array.from(rows.flags.keys()).sort(
	(a, b) =>
		rows.start[a] - rows.start[b] ||
		rows.duration[b] - rows.duration[a] ||
		Number(rows.parent[a] === b) - Number(rows.parent[b] === a),
);

function surveyRows() {
	const counts = source.events.map(() => 0),
		time = { start: Infinity, end: -Infinity };
	let flags = 0;
	for (let row = 0; row < rowCount; row++) {
		counts[rows.event[row]] += rows.count[row];
		flags |= rows.flags[row];
		time.start = Math.min(time.start, rows.start[row]);
		time.end = Math.max(
			time.end,
			rows.start[row] + Math.max(1, rows.flags[row] & ROW_IS_SUM ? source.sumStep : rows.duration[row]),
		);
	}
	time.start = Math.max(time.start, source.windows[0]?.[0] ?? 0);
	time.end = Math.min(time.end, source.windows.at(-1)?.[1] ?? 0);
	return {
		eventCounts: counts,
		extent: time.start < time.end ? time : { start: 0, end: 1 },
		hasSpans: Boolean(flags & ROW_HAS_SPAN),
	};
}

/** The records in each event's rows, the time that all rows cover, and whether any has a duration. */
export const { eventCounts, extent, hasSpans } = surveyRows();

export const isWaitEvent = Uint8Array.from(source.events, ({ role }) => Number(role === "wait"));

/** @param {number} row */
export function eventOf(row) {
	return source.events[rows.event[row]];
}

/** Each field's name and value. @param {number} row */
export function fieldsOf(row) {
	return [...rows.values.subarray(rows.firstValue[row], rows.firstValue[row + 1])].map((id, index) => ({
		name: eventOf(row).fields[index].name,
		value: valueAt(id),
	}));
}
