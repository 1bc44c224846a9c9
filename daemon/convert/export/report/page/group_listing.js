// What the table lists when it is grouped: a line for each value of a field, with the sums of its selected rows.
import { changeView, view } from "./address.js";
import { currentChoice, markTableEvents, sortItems } from "./event_listing.js";
import { findLabeller, groupRows } from "./groups.js";
import { markEvents, measureOfChoice, measures } from "./measures.js";
import { memo } from "./memo.js";
import { DURATION_OPERAND, findOperand, numberReader } from "./operands.js";
import { IS_COUNTED, IS_LISTED } from "./ranges.js";
import { hasSpans, ROW_HAS_SPAN, ROW_IS_SUM, rowCount, rows } from "./rows.js";
import { currentMeasure, currentSelection } from "./selection.js";
import { amountText, countText, durationText, shareText } from "./text.js";

/** @import { Column, Listing } from "./event_listing.js" */
/** @import { EventChoice, Measure } from "./measures.js" */
/** @import { Selection } from "./selection.js" */

/** Gives null unless all the names are known. */
const findGrouping = memo(
	/** @param {string} list */ list => {
		const names = list.split(",").map(name => name.trim()),
			labellers = names.flatMap(name => findLabeller(name) ?? []);
		return labellers.length === names.length ? { names, ...groupRows(labellers) } : null;
	},
);

/** @typedef {NonNullable<ReturnType<typeof findGrouping>>} Grouping */

const findSummed = memo(
	/** @param {string} name */ name => {
		const operand = name ? findOperand(name) : undefined;
		return operand
			? { name, numberOf: numberReader(operand), isTime: operand === DURATION_OPERAND || name.endsWith("_ns") }
			: null;
	},
);

/**
 * The table's own event decides what is added up, unless the view's measure is of that alone. Among all events, the
 * measure must be of some that have the field.
 */
const chooseGroupMeasure = memo(
	/** @param {EventChoice | undefined} choice @param {Measure} measure @param {Grouping} grouping */
	(choice, measure, { hasField }) => {
		if (choice) return String(choice.events) === String(measure.events) ? measure : measureOfChoice(choice);
		return [measure, ...measures].find(({ events }) => events.some(event => hasField[event])) ?? measure;
	},
);

/**
 * As with --weight, a field's sum leaves out negative values, such as errors.
 * @param {Grouping} grouping
 * @param {Selection} selection
 * @param {Uint8Array} isShown
 * @param {Measure} measure
 * @param {ReturnType<typeof findSummed>} summed
 */
function sumGroups({ groups, labels }, { states, weights }, isShown, { events, unit }, summed) {
	const [counts, amounts, longest, sums] = Array.from({ length: 4 }, () => new Float64Array(labels.length));
	const isMeasured = markEvents(events);
	longest.fill(NaN);
	for (let row = 0; row < rowCount; row++) {
		const group = groups[row],
			state = states[row];
		if (isMeasured[rows.event[row]]) amounts[group] += unit ? weights[row] : state & IS_COUNTED && rows.count[row];
		if (!(state & IS_LISTED) || !isShown[rows.event[row]] || rows.flags[row] & ROW_IS_SUM) continue;
		counts[group]++;
		if (rows.flags[row] & ROW_HAS_SPAN && !(longest[group] > rows.duration[row]))
			longest[group] = rows.duration[row];
		if (summed && state & IS_COUNTED) sums[group] += Math.max(0, summed.numberOf(row) || 0);
	}
	return { counts, amounts, longest, sums };
}

/**
 * @param {string} key
 * @param {string} title
 * @param {Float64Array} numbers
 * @param {(number: number) => string} text
 * @returns {Column}
 */
function amountColumn(key, title, numbers, text) {
	return {
		key,
		title,
		text: group => (Number.isNaN(numbers[group]) ? "" : text(numbers[group])),
		number: group => numbers[group],
		isAmount: true,
		startsDescending: true,
	};
}

const listGroups = memo(
	/**
	 * @param {Grouping} grouping
	 * @param {Selection} selection
	 * @param {Uint8Array} isShown
	 * @param {Measure} measure
	 * @param {ReturnType<typeof findSummed>} summed
	 * @param {string} sort
	 * @returns {Listing}
	 */
	(grouping, selection, isShown, measure, summed, sort) => {
		const { counts, amounts, longest, sums } = sumGroups(grouping, selection, isShown, measure, summed),
			{ names, labels } = grouping;
		const whole = amounts.reduce((sum, amount) => sum + amount, 0);
		const columns = [
			...names.map(
				/** @returns {Column} */ (title, index) => ({
					key: `group.${title}`,
					title,
					text: group => labels[group][index],
					number: group => Number(labels[group][index].split(" ")[0]),
				}),
			),
			amountColumn("rows", "Rows", counts, countText),
			amountColumn("weight", measure.label.replace(/^.*:sys_enter_/, ""), amounts, amount =>
				amountText(amount, measure.unit),
			),
			amountColumn("", "Share", amounts, amount => shareText(amount, whole)),
			...(hasSpans ? [amountColumn("longest", "Longest", longest, durationText)] : []),
			...(summed
				? [amountColumn("sum", `Sum of ${summed.name}`, sums, summed.isTime ? durationText : countText)]
				: []),
		];
		const sorted = columns.find(({ key }) => key && key === sort.replace(/^-/, ""));
		const fallback = columns.find(({ key }) => key === (summed ? "sum" : "weight")) ?? columns[0];
		const present = [...labels.keys()].filter(group => counts[group] || amounts[group]);
		const items = sortItems(present, sorted ?? fallback, !sorted || sort.startsWith("-"));
		/** @param {number} group */
		const pick = group =>
			changeView({
				group: "",
				only: [view.only, ...names.map((name, index) => `${name}=${labels[group][index]}`)]
					.filter(Boolean)
					.join("\n"),
			});
		return {
			columns,
			sort: sorted ? sort : `-${fallback.key}`,
			items,
			measuredItems: items,
			current: () => -1,
			pick,
		};
	},
);

/** Null if the table is not grouped, or by a field that there is not. */
export function currentGroupListing() {
	const grouping = view.group ? findGrouping(view.group) : null,
		choice = currentChoice();
	return (
		grouping &&
		listGroups(
			grouping,
			currentSelection(),
			markTableEvents(choice),
			chooseGroupMeasure(choice, currentMeasure(), grouping),
			findSummed(view.sum),
			view.sort,
		)
	);
}
