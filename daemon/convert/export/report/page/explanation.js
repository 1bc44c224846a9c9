// Explains one thread's time in a window, as analyze/why/explanation.c does, which says how. A wait is replaced by
// what its waker was doing meanwhile, and so on down to a cause.
import { countWhile } from "./memo.js";
import { STEP_HAS_SHARED_FUTEX, steps, stepsBetween, timelines, waitFacts } from "./steps.js";

/** @import { Timeline } from "./steps.js" */
/**
 * @typedef {object} Hop A chain is known by its last hop, and the empty chain has none before it.
 * @property {Hop | null} before
 * @property {number} task
 * @property {number} stack
 * @property {number} lock
 * @property {number} wakeStack For a run without samples: where the thread ended the wait before.
 * @property {Map<string, Hop>} next
 *
 * @typedef {object} Share Measured time that is divided among samples. Its amounts count in the samples' own units.
 * @property {Share | null} outer
 * @property {Hop} chain
 * @property {number} task
 * @property {boolean} isOfWaits
 * @property {number} size In the outer share's units.
 * @property {number} sampled In its own.
 * @property {number} wakeStack
 * @property {Map<Hop, Map<number, Share>>} inner
 * @property {Map<Hop, number[]>} amounts For each cause.
 *
 * @typedef {object} Path How a thread's time has been come to.
 * @property {number} start The time that all the chain's waits have in common.
 * @property {number} end
 * @property {number} weight A sampled wait is followed at its tick alone, with this weight. Otherwise it is 0.
 * @property {number} tick
 * @property {Share} share
 * @property {Hop} chain
 * @property {number} hopCount
 * @property {number[]} waits The steps that the chain has gone through.
 *
 * @typedef {{chain: Hop, cause: number, total: number}} WhyRow
 */

/** As in `enum cause`. */
export const CAUSE_RUNNING = 0,
	CAUSE_RUNNABLE = 1;
const CAUSE_NOT_CAPTURED = 7,
	CAUSE_NOT_SAMPLED = 8,
	CAUSE_TOO_DEEP = 11;
const HOPS_MAX = 64,
	CHAIN_DEPTH_MAX = 500;

/** @param {Hop} before @param {number} task */
function addHop(before, task, stack = 0, lock = 0, wakeStack = 0) {
	const key = `${task} ${stack} ${lock} ${wakeStack}`;
	const hop = before.next.get(key) ?? { before, task, stack, lock, wakeStack, next: new Map() };
	before.next.set(key, hop);
	return hop;
}

/** @param {Share | null} outer @param {Hop} chain @param {number} task @param {boolean} isOfWaits @returns {Share} */
function makeShare(outer, chain, task, isOfWaits) {
	return { outer, chain, task, isOfWaits, size: 0, sampled: 0, wakeStack: 0, inner: new Map(), amounts: new Map() };
}

/** @param {Path} path @param {number} task @param {boolean} isOfWaits @param {number} size */
function addToShare({ share: outer, chain, waits }, task, isOfWaits, size) {
	const ofChain = outer.inner.get(chain) ?? new Map(),
		key = task * 2 + Number(isOfWaits),
		wait = waits.at(-1);
	/** @type {Share} */
	const share = ofChain.get(key) ?? makeShare(outer, chain, task, isOfWaits);
	outer.inner.set(chain, ofChain.set(key, share));
	share.size += size;
	if (wait !== undefined && steps.wakerStack[wait] && !steps.realWaker[wait])
		share.wakeStack = steps.wakerStack[wait];
	return share;
}

/** @param {Share} share @param {Hop} chain @param {number} cause @param {number} size */
function addAmount({ amounts }, chain, cause, size) {
	if (size <= 0) return;
	const sizes = amounts.get(chain) ?? [];
	sizes[cause] = (sizes[cause] ?? 0) + size;
	amounts.set(chain, sizes);
}

/** @param {Path} path @param {number} start @param {number} end @returns {Path} */
function narrowed(path, start, end) {
	return { ...path, start: Math.max(path.start, start), end: Math.min(path.end, end) };
}

/**
 * How much of the path's time lies between two moments.
 * @param {Path} path
 * @param {number} start
 * @param {number} end
 */
function sizeBetween(path, start, end) {
	if (path.weight) return path.tick >= start && path.tick < end ? path.weight : 0;
	return Math.max(0, Math.min(end, path.end) - Math.max(start, path.start));
}

/** @param {Path} path @param {Timeline} timeline @param {number} step */
function explainRun(path, { samples }, step) {
	const start = steps.runStart[step],
		end = steps.start[step],
		task = steps.task[step],
		size = sizeBetween(path, start, end);
	if (!size) return;
	// At a tick, every wait has a record unless a filter has dropped it.
	const omitted = path.weight && !waitFacts.lacksSomeWaits ? 0 : (size * steps.omitted[step]) / (end - start);
	if (omitted) addToShare(path, task, true, omitted);
	const inner = narrowed(path, start, end),
		share = addToShare(path, task, false, size - omitted);
	for (
		let index = countWhile(samples.time.length, other => samples.time[other] <= inner.start);
		samples.time[index] <= inner.end;
		index++
	) {
		share.sampled++;
		addAmount(share, addHop(path.chain, task, samples.stack[index]), CAUSE_RUNNING, 1);
	}
}

/**
 * Such a thread has only handed the lock on, and what counts is who held it.
 * @param {number | undefined} first
 * @param {number} second
 */
function waitsForSameLock(first, second) {
	if (first === undefined || !steps.futex[first] || steps.futex[first] !== steps.futex[second]) return false;
	return (
		Boolean(steps.flags[first] & STEP_HAS_SHARED_FUTEX) ||
		waitFacts.tasks[steps.task[first]][0] === waitFacts.tasks[steps.task[second]][0]
	);
}

/** @param {Path} path @param {number} step */
function explainWait(path, step) {
	const runnable = sizeBetween(path, steps.woken[step], steps.end[step]),
		blocked = sizeBetween(path, steps.start[step], steps.woken[step]);
	if (!runnable && !blocked) return;
	const chain = addHop(path.chain, steps.task[step], steps.stack[step], steps.lock[step]);
	addAmount(path.share, chain, CAUSE_RUNNABLE, runnable);
	if (!blocked) return;
	// A chain that leads from the real waker back to this wait goes on to whatever has ended it.
	const visits = path.waits.filter(wait => wait === step).length,
		waker = (!visits && steps.realWaker[step]) || steps.waker[step];
	if (!waker) {
		addAmount(
			path.share,
			steps.outsider[step] ? addHop(chain, steps.outsider[step] - 1) : chain,
			steps.cause[step],
			blocked,
		);
	} else if (
		visits > Math.sign(steps.realWaker[step]) ||
		path.hopCount >= HOPS_MAX ||
		path.waits.length >= CHAIN_DEPTH_MAX
	) {
		addAmount(path.share, chain, CAUSE_TOO_DEEP, blocked);
	} else {
		const inner = { ...narrowed(path, steps.start[step], steps.woken[step]), waits: [...path.waits, step] };
		explainThread(
			waitsForSameLock(path.waits.at(-1), step) ? inner : { ...inner, chain, hopCount: path.hopCount + 1 },
			timelines[waker],
		);
	}
}

/**
 * A sampled wait is one of its thread's short waits, and a sample of them all.
 * @param {Path} path
 * @param {number} step
 */
function explainAnyWait(path, step) {
	const weight = steps.weight[step],
		tick = steps.tick[step];
	if (!weight || path.weight) {
		explainWait(path, step);
		return;
	}
	const share = addToShare(path, steps.task[step], true, sizeBetween(path, steps.start[step], steps.end[step]));
	if (tick < path.start || tick >= path.end) return;
	share.sampled += weight;
	explainWait({ ...narrowed(path, steps.start[step], steps.end[step]), weight, tick, share }, step);
}

/** @param {Path} path @param {Timeline} timeline */
function explainSteps(path, timeline) {
	let time = path.weight ? path.tick : path.start,
		{ task } = timeline;
	const end = path.weight ? path.tick + 1 : path.end,
		{ first } = stepsBetween(timeline, time, end);
	/** @param {number} gapEnd */
	const addGap = gapEnd => {
		const size = sizeBetween(path, time, gapEnd);
		if (size) addAmount(path.share, addHop(path.chain, task), CAUSE_NOT_CAPTURED, size);
	};
	for (let step = first; step < timeline.firstStep + timeline.stepCount && time < end; step++) {
		task = steps.task[step];
		addGap(steps.runStart[step]);
		explainRun(path, timeline, step);
		explainAnyWait(path, step);
		time = steps.end[step];
	}
	addGap(end);
}

/** Before a thread was born, the way to it leads through its creator. @param {Path} path @param {Timeline} timeline */
function explainThread(path, timeline) {
	const born = timeline.creator ? timeline.born : -Infinity,
		unborn = sizeBetween(path, -Infinity, born);
	if (unborn) {
		const inner = {
			...narrowed(path, -Infinity, born),
			chain: addHop(path.chain, timeline.task),
			hopCount: path.hopCount + 1,
		};
		if (inner.hopCount >= HOPS_MAX) addAmount(path.share, inner.chain, CAUSE_TOO_DEEP, unborn);
		else explainThread(inner, timelines[timeline.creator]);
	}
	if (sizeBetween(path, born, Infinity)) explainSteps(narrowed(path, born, Infinity), timeline);
}

/** @param {Share} share @param {number} scale From its units to nanoseconds. @param {WhyRow[]} out */
function collectRows(share, scale, out) {
	share.amounts.forEach((sizes, chain) =>
		sizes.forEach((size, cause) => out.push({ chain, cause, total: size * scale })),
	);
	for (const inner of [...share.inner.values()].flatMap(ofChain => [...ofChain.values()])) {
		const { chain, task, isOfWaits, size, sampled, wakeStack } = inner;
		// Where a filter has dropped waits, the samples stand only for their own weights.
		const isPartial = !sampled || (isOfWaits && waitFacts.lacksSomeWaits && size > sampled);
		if (isPartial) {
			const hop = addHop(chain, task, 0, 0, isOfWaits ? 0 : wakeStack);
			out.push({
				chain: hop,
				cause: isOfWaits ? CAUSE_NOT_SAMPLED : CAUSE_RUNNING,
				total: (size - sampled) * scale,
			});
		}
		collectRows(inner, isPartial ? scale : (scale * size) / sampled, out);
	}
}

/**
 * The rows add up to the time in the windows.
 * @param {Timeline} timeline
 * @param {{start: number, end: number}[]} windows
 */
export function explainWindows(timeline, windows) {
	const chain = { before: null, task: 0, stack: 0, lock: 0, wakeStack: 0, next: new Map() };
	const share = makeShare(null, chain, 0, false);
	/** @type {WhyRow[]} */
	const found = [];
	for (const { start, end } of windows)
		explainThread({ start, end, weight: 0, tick: 0, share, chain, hopCount: 0, waits: [] }, timeline);
	collectRows(share, 1, found);
	return found.filter(({ total }) => total >= 0.5);
}
