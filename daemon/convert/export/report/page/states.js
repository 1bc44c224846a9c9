// Paints when a thread was running, runnable or blocked, and the arrows from wakers to the waits that they ended.
import { themeColor } from "./elements.js";
import { pixelOf } from "./sight.js";
import { steps, stepsBetween } from "./steps.js";

/** @import { Sight } from "./sight.js" */
/** @import { Timeline } from "./steps.js" */

/** The style sheet has a colour for each. */
export const THREAD_STATES = ["running", "runnable", "blocked"];
const RUNNING_STATE = 0,
	RUNNABLE_STATE = 1,
	BLOCKED_STATE = 2;

/** For each state, how much of each column of pixels it has. */
export class StateColumns {
	/** @param {Sight} sight */
	constructor(sight) {
		this.sight = sight;
		this.shares = THREAD_STATES.map(() => new Float64Array(sight.width));
	}

	/** @param {number} state @param {number} start @param {number} end */
	add(state, start, end, density = 1) {
		const left = Math.max(0, pixelOf(this.sight, start)),
			right = Math.min(this.sight.width, pixelOf(this.sight, end));
		for (let column = Math.floor(left); column < right; column++)
			this.shares[state][column] += density * (Math.min(right, column + 1) - Math.max(left, column));
	}

	/** @param {number} start @param {number} woken @param {number} end */
	addWait(start, woken, end) {
		this.add(BLOCKED_STATE, start, woken);
		this.add(RUNNABLE_STATE, woken, end);
	}

	/** @param {Timeline} timeline */
	addTimeline(timeline) {
		const { first, last } = stepsBetween(timeline, this.sight.start, this.sight.end);
		for (let step = first; step < last; step++) {
			const start = steps.runStart[step],
				end = steps.start[step],
				omitted = steps.omitted[step] / (end - start || 1);
			this.add(RUNNING_STATE, start, end, 1 - omitted);
			if (omitted) this.add(BLOCKED_STATE, start, end, omitted);
			this.addWait(end, steps.woken[step], steps.end[step]);
		}
	}

	/**
	 * States that share a column are stacked.
	 * @param {CanvasRenderingContext2D} pen
	 * @param {number} top
	 * @param {number} height
	 */
	paint(pen, top, height) {
		const bottoms = new Float64Array(this.sight.width).fill(top + height);
		this.shares.forEach((shares, state) => {
			pen.fillStyle = themeColor(THREAD_STATES[state]);
			shares.forEach((share, column) => {
				// A short run between long waits is still to be seen.
				const size = share && Math.min(bottoms[column] - top, Math.max(2, share * height));
				bottoms[column] -= size;
				if (size) pen.fillRect(column, bottoms[column], 1, size);
			});
		});
	}
}

/**
 * It is dashed where it comes from the thread that the wait was really for, though something else has ended it.
 * @param {CanvasRenderingContext2D} pen
 * @param {Sight} sight
 * @param {number} step
 * @param {number} fromY
 * @param {number} toY
 */
export function paintArrow(pen, sight, step, fromY, toY) {
	const x = pixelOf(sight, steps.woken[step]),
		head = Math.sign(fromY - toY) * 7;
	pen.setLineDash(steps.realWaker[step] ? [3, 3] : []);
	pen.fillStyle = pen.strokeStyle = themeColor("ink");
	pen.lineWidth = 1.5;
	pen.beginPath();
	pen.arc(x, fromY, 2, 0, 2 * Math.PI);
	pen.moveTo(x, fromY);
	pen.lineTo(x, toY);
	pen.lineTo(x - 3.5, toY + head);
	pen.lineTo(x + 3.5, toY + head);
	pen.lineTo(x, toY);
	pen.stroke();
	pen.fill();
	pen.setLineDash([]);
}
