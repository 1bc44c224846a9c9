// A task is a thread under the names that it had for a while. A thread goes by the last of those.
import { rows } from "./rows.js";
import { source } from "./source.js";
import { valueAt } from "./values.js";

/**
 * @typedef {{index: number, key: string, pid: number, tid: number, process: string, name: string, label: string}}
 * Thread
 */

/** @type {Thread[]} */
export const threads = [];
/** @type {Map<string, Thread>} By their keys, which name them in the address. */
export const threadsByKey = new Map();

/** For each task, the index of its thread. */
export const taskThreads = Uint32Array.from(source.tasks, ([pid, tid, process, nameValue]) => {
	// Without ids, as in a log, only its names tell a thread from others.
	const key = tid >= 0 ? String(tid) : pid >= 0 ? `process-${pid}` : `${process}/${valueAt(nameValue).text}`;
	const thread = threadsByKey.get(key) ?? { index: threads.length, key, pid, tid, process: "", name: "", label: "" };
	threadsByKey.set(key, (threads[thread.index] = thread));
	return thread.index;
});

function nameThreads() {
	const lastRows = new Uint32Array(source.tasks.length);
	rows.task.forEach((task, row) => (lastRows[task] = row));
	for (const task of [...lastRows.keys()].sort((a, b) => lastRows[a] - lastRows[b])) {
		const [pid, tid, process, nameValue] = source.tasks[task],
			thread = threads[taskThreads[task]],
			name = valueAt(nameValue).text || process;
		if (name) Object.assign(thread, { pid, process, name });
		const id = tid < 0 ? `process ${pid}` : tid;
		thread.label = (thread.name || "[unknown]") + (tid < 0 && pid < 0 ? "" : ` (${id})`);
	}
}

nameThreads();

/** @param {number} row */
export function threadOf(row) {
	return threads[taskThreads[rows.task[row]]];
}
