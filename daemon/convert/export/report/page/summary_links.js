// The views that the lines of the summary lead to.
import { eventChoices, measureOfChoice, measures } from "./measures.js";
import { pickingStep } from "./picked.js";
import { withMargins, zoomOf } from "./sight.js";
import { source } from "./source.js";
import { stepCount, steps, taskText, waitFacts, waitText } from "./steps.js";

/** @typedef {Partial<import("./address.js").View>} Destination */

/** @param {(event: import("./source.js").EventKind) => boolean} isWanted */
function findChoice(isWanted) {
	return [...eventChoices.values()].find(({ events }) => isWanted(source.events[events[0]]));
}

/** A frame without a name is given that of its callee, in brackets. @param {string} name @returns {Destination} */
export function viewOfFunction(name) {
	const exact = source.names.some(([known]) => known === name) ? name : name.replace(/ \(in .*\)$/, "");
	return { pane: "flame", search: exact === "[no stack]" || exact === "-" ? "" : `"${exact}"` };
}

/** @param {string} name @returns {Destination} */
export function viewOfEvent(name) {
	const choice = eventChoices.get(name);
	return { pane: "table", event: name, measure: choice ? measureOfChoice(choice).label : "" };
}

/** @param {string} call @returns {Destination} */
export function viewOfCall(call) {
	const choice = findChoice(
		({ name }) => name.endsWith(`sys_enter_${call}`) || name.endsWith(`syscall_entry_${call}`),
	);
	return { ...viewOfEvent(choice?.name ?? ""), sort: "-duration" };
}

/** @param {string} file @returns {Destination} */
export function viewOfFile(file) {
	const measure = measures.find(({ events }) =>
		events.some(event => source.events[event].fields.some(({ name }) => name === "file")),
	);
	return { pane: "table", only: `file=${file}`, measure: measure?.label ?? "", sort: "-duration" };
}

/**
 * Picks the wait with the highest score above 0, if there is one.
 * @param {(wait: {task: number, stack: number, lock: number}) => boolean} fits
 * @param {(step: number) => number} scoreOf
 * @returns {Destination | undefined}
 */
function viewOfBestWait(fits, scoreOf) {
	const verdicts = new Map();
	let best = -1,
		most = 0;
	for (let step = 0; step < stepCount; step++) {
		if (scoreOf(step) <= most) continue;
		const wait = { task: steps.task[step], stack: steps.stack[step], lock: steps.lock[step] },
			key = `${wait.task} ${wait.stack} ${wait.lock}`;
		if (verdicts.get(key) ?? verdicts.set(key, fits(wait)).get(key)) [best, most] = [step, scoreOf(step)];
	}
	return best < 0
		? undefined
		: {
				pane: "timeline",
				...pickingStep(best),
				zoom: zoomOf(withMargins({ start: steps.start[best], end: steps.end[best] }, 0.5)),
			};
}

/**
 * Its calls if the report has them, and else its longest wait, with the holder. A lock without a variable is named
 * after a call site, which several may have, so the length of that wait tells them apart.
 * @param {Record<string, string>} row Of the table of locks.
 * @returns {Destination}
 */
export function viewOfLock({ lock: name, address, pid, max_ns: longest, waiting_stack: stack }) {
	const futex = findChoice(event => event.name.endsWith("sys_enter_futex")),
		choice = futex ?? findChoice(({ role }) => role === "wait");
	const inFlame = { ...viewOfFunction(stack.split(" < ")[0]), measure: choice ? measureOfChoice(choice).label : "" };
	if (futex && address !== "-") return { ...inFlame, where: `uaddr == ${address} && pid == ${pid}` };
	const [amount, unit] = longest.split(" "),
		wanted = Number(amount) * ({ s: 1e9, ms: 1e6, us: 1e3 }[unit] ?? 1);
	/** @param {number} step */
	const closeness = step => steps.futex[step] && 1 / (1 + Math.abs(steps.end[step] - steps.start[step] - wanted));
	return (
		viewOfBestWait(
			wait => (wait.lock ? waitFacts.locks[wait.lock] === name : waitText(wait).includes(name)),
			closeness,
		) ?? inFlame
	);
}

/**
 * The longest wait that a line of the tree of `why` stands for.
 * @param {string} thread
 * @param {string} place
 * @returns {Destination}
 */
export function viewOfWhyLine(thread, place) {
	const name = thread.replace(/ \([\d,]+( threads)?\)$/, ""),
		isRunnable = place === "[runnable]";
	/** @param {{task: number, stack: number, lock: number}} wait */
	const fits = wait =>
		taskText(wait.task) === name &&
		(isRunnable ||
			place === waitText(wait) ||
			place.startsWith(wait.stack || wait.lock ? `${waitText(wait)} [` : "["));
	return (
		viewOfBestWait(fits, step =>
			isRunnable ? steps.end[step] - steps.woken[step] : steps.woken[step] - steps.start[step],
		) ?? { pane: "timeline", threads: name.split("/").at(-1) }
	);
}
