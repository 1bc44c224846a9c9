// The rows that the view selects: by the filter, by the groups that were picked, by thread and by time.
import { view } from "./address.js";
import { compileFilter } from "./filter.js";
import { findLabeller } from "./groups.js";
import { measures } from "./measures.js";
import { memo } from "./memo.js";
import { cutRows, windowsWithin } from "./ranges.js";
import { ROW_IS_SUM, rowCount, rows } from "./rows.js";
import { source } from "./source.js";
import { countOf } from "./text.js";
import { taskThreads, threadsByKey } from "./threads.js";

/**
 * @typedef {{start: number, end: number}} TimeRange The end is outside it.
 *
 * @typedef {object} Filtered
 * @property {Uint8Array | null} passes For each row; null if nothing filters.
 * @property {string[]} problems What was not understood, and so is not applied.
 * @property {string[]} notes
 *
 * @typedef {{states: Uint8Array, weights: Float64Array, isEstimate: boolean}} Selection Both are 0 for other rows.
 */

/** The groups that were picked. @param {string} only */
export function listPickedGroups(only) {
	return only
		.split("\n")
		.filter(Boolean)
		.map(line => {
			const [name, ...rest] = line.split("=");
			return { line, name, label: rest.join("=") };
		});
}

const filterRows = memo(
	/** @param {string} where @param {string} only @returns {Filtered} */ (where, only) => {
		const { test, problem, notes, judgesSums } = compileFilter(where);
		const tests = test ? [test] : [],
			problems = problem ? [`The filter is not applied. ${problem}`] : [];
		for (const { name, label } of listPickedGroups(only)) {
			const labelOf = findLabeller(name);
			if (labelOf) tests.push(row => labelOf(row) === label);
			else problems.push(`There is no field '${name}' to pick a group of.`);
		}
		if (!tests.length) return { passes: null, problems, notes };
		const passes = new Uint8Array(rowCount).fill(1);
		let unjudged = 0;
		for (let row = 0; row < rowCount && source.sumStep && !judgesSums; row++) {
			if (rows.flags[row] & ROW_IS_SUM) {
				passes[row] = 0;
				unjudged += rows.count[row];
			}
		}
		for (const passesTest of tests) {
			for (let row = 0; row < rowCount; row++) passes[row] &&= Number(passesTest(row));
		}
		if (unjudged)
			notes.push(
				`The filter cannot judge the ${countOf(unjudged, "event")} that are only sums, and leaves them out.`,
			);
		return { passes, problems, notes };
	},
);

export function currentFilter() {
	return filterRows(view.where, view.only);
}

/** Nanoseconds, or NaN. @param {string} text Seconds, with a point or a comma. */
export function parseSeconds(text) {
	return /^\s*-?(\d+[.,]?\d*|[.,]\d+)\s*s?\s*$/.test(text)
		? Math.round(Number.parseFloat(text.replace(",", ".")) * 1e9)
		: NaN;
}

const readRange = memo(
	/** @param {string} from @param {string} to @returns {TimeRange | null} */ (from, to) => {
		const start = from.trim() ? parseSeconds(from) : -Infinity,
			end = to.trim() ? parseSeconds(to) : Infinity;
		if (!source.hasTimes || !(start < end) || !(from + to).trim()) return null;
		// A row that is a sum must lie wholly inside or outside.
		const step = source.sumStep || 1;
		return { start: Math.floor(start / step) * step, end: Math.ceil(end / step) * step };
	},
);

/** Null if there is none, or if it makes no sense. */
export function currentRange() {
	return readRange(view.from, view.to);
}

export function currentThread() {
	return threadsByKey.get(view.thread);
}

export function currentMeasure() {
	return measures.find(({ label }) => label === view.measure) ?? measures[0];
}

/** A drag fills these again and again. */
const selectedRows = { states: new Uint8Array(rowCount), weights: new Float64Array(rowCount) };

const selectRows = memo(
	/** @param {Uint8Array | null} passes @param {number} thread @param {TimeRange | null} range @returns {Selection} */
	(passes, thread, range) => {
		const { states, weights } = selectedRows;
		const estimated = cutRows(windowsWithin(range?.start ?? -Infinity, range?.end ?? Infinity), states, weights);
		for (let row = 0; row < rowCount && (passes || thread >= 0); row++) {
			if ((passes && !passes[row]) || (thread >= 0 && taskThreads[rows.task[row]] !== thread))
				states[row] = weights[row] = 0;
		}
		return { states, weights, isEstimate: estimated.some(row => weights[row] > 0) };
	},
);

/** It is the same object for as long as the selection is the same. */
export function currentSelection() {
	return selectRows(currentFilter().passes, currentThread()?.index ?? -1, currentRange());
}

/** The row that was picked, or -1. */
export function currentRow() {
	return /^\d+$/.test(view.row) && Number(view.row) < rowCount ? Number(view.row) : -1;
}
