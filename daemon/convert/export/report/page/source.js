// What description.c and convert/findings say of the source. Times are nanoseconds from its start.
import { readJson } from "./blocks.js";

/**
 * @typedef {object} EventKind
 * @property {string} name
 * @property {"" | "cpu" | "call" | "exit" | "wait" | "slice" | "slice-mark"} role
 * @property {string} unit Of its weight; empty when it has none.
 * @property {{name: string, type: "number" | "text" | "array" | "structure"}[]} fields
 * @property {number} recordCount With the exits and the ends of slices that are part of another event's row.
 * @property {boolean} isWallClock
 * @property {boolean} isInTop Whether `tracectl top` adds it up.
 *
 * @typedef {object} Source
 * @property {string} name
 * @property {string} scope
 * @property {string} startTime
 * @property {string[]} command
 * @property {boolean} hasTimes
 * @property {boolean} hasRecords A difference and a profile of --why have only weights.
 * @property {boolean} hasSeparateMeasures Its events are different measures of the same samples.
 * @property {number} duration
 * @property {[start: number, end: number][]} windows The time that was selected for the report.
 * @property {string[]} losses
 * @property {string[]} warnings
 * @property {[time: number, name: string][]} marks
 * @property {EventKind[]} events
 * @property {[pid: number, tid: number, process: string, nameValue: number][]} tasks
 * @property {[name: string, module: string, isKernel: boolean][]} names Of frames.
 * @property {number} rowCount
 * @property {number} rowValueCount
 * @property {number} sumStep The time that a row which is a sum covers; 0 if there is none.
 * @property {[base: number, latest: number][]} [difference] The own weights of the nodes, in a report of `diff`.
 *
 * @typedef {object} Card
 * @property {Record<string, string>[]} [rows]
 * @property {number} [rowCount]
 * @property {boolean} [chargesOwnCode] For the waits and calls in it, as `top` does in a terminal.
 * @property {string} [text]
 * @property {string[]} [notes]
 * @property {string} [problem] Why it has no answer.
 *
 * @typedef {object} WrittenTimelines
 * @property {{task: number, creator: number, born: number, stepCount: number, sampleCount: number}[]} threads
 * @property {[pid: number, tid: number, process: string, name: string][]} tasks
 * @property {[waitPlace: string, runPlace: string][]} stacks The first stands for none.
 * @property {string[]} locks The first stands for none.
 * @property {[name: string, reason: string][]} causes
 * @property {boolean} lacksSomeWaits
 * @property {number} period Waits that are shorter were sampled.
 */

/** @type {Source} */
export const source = readJson("source");
/** @type {{cards: Record<string, Card | undefined>, timelines?: WrittenTimelines}} */
export const findings = readJson("findings");

if (!source || !findings) throw new Error("its last part is missing");
