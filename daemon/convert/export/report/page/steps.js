// The threads' timelines, as findings/steps.c wrote them and analyze/why/timelines.h explains them. A step is a run,
// then a wait, whose last part the thread spent runnable. Steps are known by their index among those of all threads.
import { NumberReader, unpackBlocks } from "./blocks.js";
import { countWhile } from "./memo.js";
import { findings } from "./source.js";

/**
 * @typedef {object} Timeline
 * @property {number} task As it is named where it has no step.
 * @property {number} creator A timeline's number, or 0.
 * @property {number} born
 * @property {number} firstStep
 * @property {number} stepCount
 * @property {{time: number[], stack: number[]}} samples
 */

export const STEP_IS_IDLE = 1,
	STEP_HAS_SHARED_FUTEX = 2;

/** @type {import("./source.js").WrittenTimelines} */
export const waitFacts = findings.timelines ?? {
	threads: [],
	tasks: [],
	stacks: [],
	locks: [],
	causes: [],
	lacksSomeWaits: false,
	period: 0,
};

export const stepCount = waitFacts.threads.reduce((sum, thread) => sum + thread.stepCount, 0);
const timeColumn = () => new Float64Array(stepCount),
	idColumn = () => new Uint32Array(stepCount);

export const steps = {
	runStart: timeColumn(),
	start: timeColumn(),
	woken: timeColumn(),
	end: timeColumn(),
	/** Of the run: the time in short waits that have no record. */
	omitted: timeColumn(),
	/** A sampled wait stands for this much waiting, as it was at the tick. Another's weight is 0. */
	weight: timeColumn(),
	tick: timeColumn(),
	task: idColumn(),
	stack: idColumn(),
	lock: idColumn(),
	futex: idColumn(),
	/** What ended the wait if no thread did. Wakers are timelines' numbers, and an outsider is a task plus one. */
	cause: idColumn(),
	waker: idColumn(),
	realWaker: idColumn(),
	outsider: idColumn(),
	wakerStack: idColumn(),
	flags: idColumn(),
	timeline: idColumn(),
};

/** @param {NumberReader} reader @param {number} first @param {number} count */
function readSteps(reader, first, count) {
	const ids = [
		steps.task,
		steps.stack,
		steps.lock,
		steps.futex,
		steps.cause,
		steps.waker,
		steps.realWaker,
		steps.outsider,
		steps.wakerStack,
		steps.flags,
	];
	for (let step = first, time = 0; step < first + count; step++) {
		steps.runStart[step] = time += reader.nextSigned();
		steps.start[step] = time += reader.next();
		steps.woken[step] = time += reader.next();
		steps.end[step] = time += reader.next();
		steps.omitted[step] = reader.next();
		steps.weight[step] = reader.next();
		steps.tick[step] = steps.start[step] + reader.nextSigned();
		for (let column = 0; column < ids.length; column++) ids[column][step] = reader.next();
	}
}

/** @param {NumberReader} reader */
function readTimelines(reader) {
	/** @type {Timeline[]} They are numbered from 1. */
	const list = [{ task: 0, creator: 0, born: 0, firstStep: 0, stepCount: 0, samples: { time: [], stack: [] } }];
	let firstStep = 0;
	for (const written of waitFacts.threads) {
		/** @type {Timeline} */
		const timeline = { ...written, firstStep, samples: { time: [], stack: [] } };
		readSteps(reader, firstStep, written.stepCount);
		steps.timeline.fill(list.length, firstStep, (firstStep += written.stepCount));
		for (let index = 0, time = 0; index < written.sampleCount; index++) {
			timeline.samples.time.push((time += reader.nextSigned()));
			timeline.samples.stack.push(reader.next());
		}
		list.push(timeline);
	}
	return list;
}

export const timelines = readTimelines(new NumberReader(await unpackBlocks("steps")));

/** @type {Map<number, Timeline[]>} An id may have been given to one thread after another. */
const timelinesByTid = new Map();
for (const timeline of timelines.filter(other => other.stepCount)) {
	const [, tid] = waitFacts.tasks[timeline.task];
	timelinesByTid.set(tid, [...timelinesOf(tid), timeline]);
}

/** @param {number} tid */
export function timelinesOf(tid) {
	return timelinesByTid.get(tid) ?? [];
}

/**
 * The steps that reach into a stretch of time, from the first to before the last.
 * @param {Timeline} timeline
 * @param {number} start
 * @param {number} end
 */
export function stepsBetween({ firstStep, stepCount: count }, start, end) {
	return {
		first: firstStep + countWhile(count, index => steps.end[firstStep + index] <= start),
		last: firstStep + countWhile(count, index => steps.runStart[firstStep + index] < end),
	};
}

/**
 * The step whose wait has most of a stretch of time, or -1.
 * @param {Timeline[]} own
 * @param {number} start
 * @param {number} end
 */
export function longestWaitBetween(own, start, end) {
	let longest = -1,
		most = 0;
	for (const timeline of own) {
		const { first, last } = stepsBetween(timeline, start, end);
		for (let step = first; step < last; step++) {
			const overlap = Math.min(end, steps.end[step]) - Math.max(start, steps.start[step]);
			if (overlap > most) [longest, most] = [step, overlap];
		}
	}
	return longest;
}

/** Where a thread waited, and for which lock. @param {{stack: number, lock: number}} wait */
export function waitText({ stack, lock }) {
	return `${lock ? `lock ${waitFacts.locks[lock]} in ` : ""}${waitFacts.stacks[stack][0] || "a wait"}`;
}

/** Without its id. The kernel cuts a thread's name short, and the process has the whole of it. @param {number} task */
export function taskText(task) {
	const [, , process, name] = waitFacts.tasks[task];
	return process && !process.startsWith(name) ? `${process}/${name}` : process || name || "thread";
}
