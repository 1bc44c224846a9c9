// Under the timeline: the chain of wakers of what is picked, drawn at its own scale, and what `why` says of its time.
import { changeView } from "./address.js";
import { byId, element, penFor, setChildren, showText, themeColor, threadName } from "./elements.js";
import { explainWindows } from "./explanation.js";
import { memo } from "./memo.js";
import { currentPick, pickingRow, wakerOf } from "./picked.js";
import { windowsWithin } from "./ranges.js";
import { eventOf } from "./rows.js";
import { currentSight, pixelOf, withMargins, zoomOf } from "./sight.js";
import { findings } from "./source.js";
import { paintArrow, StateColumns } from "./states.js";
import { STEP_IS_IDLE, steps, taskText, timelines, waitFacts, waitText } from "./steps.js";
import { durationText, secondsText } from "./text.js";
import { whyTreeLines } from "./why_tree.js";

/** @import { Picked } from "./picked.js" */

const HOP_HEIGHT = 36,
	HOP_BAND_TOP = 18,
	HOP_BAND_HEIGHT = 14;

/** A lane for each wait of the chain, and one for what ended the last. @param {number[]} chain */
function listHops(chain) {
	/** @type {{task: number, timeline: number, text: string}[]} */
	const hops = chain.map(step => {
		const isPreempted = steps.woken[step] === steps.start[step];
		const text = isPreempted ? "waited for a CPU" : waitText({ stack: steps.stack[step], lock: steps.lock[step] });
		return { task: steps.task[step], timeline: steps.timeline[step], text };
	});
	const last = chain[chain.length - 1],
		waker = wakerOf(last),
		[cause, reason] = waitFacts.causes[steps.cause[last]];
	const [wakePlace] = waitFacts.stacks[steps.wakerStack[last]];
	if (waker)
		hops.push({
			task: timelines[waker].task,
			timeline: waker,
			text: wakePlace && `ended that wait in ${wakePlace}`,
		});
	else if (steps.outsider[last])
		hops.push({ task: steps.outsider[last] - 1, timeline: 0, text: "is outside what was recorded" });
	else hops[hops.length - 1].text += ` [${reason || cause}]`;
	return hops;
}

/** @param {Picked} picked @param {number} width */
function drawChain(picked, width) {
	const sight = { ...withMargins(picked, 0.04), width },
		hops = listHops(picked.chain),
		canvas = element("canvas");
	const pen = penFor(canvas, width, hops.length * HOP_HEIGHT),
		bandTop = (/** @type {number} */ index) => index * HOP_HEIGHT + HOP_BAND_TOP;
	hops.forEach(({ timeline }, index) => {
		const columns = new StateColumns(sight);
		columns.addTimeline(timelines[timeline]);
		columns.paint(pen, bandTop(index), HOP_BAND_HEIGHT);
	});
	picked.chain.forEach((step, index) => {
		const left = pixelOf(sight, Math.max(sight.start, steps.start[step])),
			right = pixelOf(sight, Math.min(sight.end, steps.end[step]));
		pen.strokeStyle = themeColor("ink");
		pen.strokeRect(left, bandTop(index), right - left, HOP_BAND_HEIGHT);
		if (index + 1 < hops.length)
			paintArrow(pen, sight, step, bandTop(index + 1) + HOP_BAND_HEIGHT / 2, bandTop(index) + HOP_BAND_HEIGHT);
	});
	setChildren(byId("chain"), [
		canvas,
		...hops.map(({ task, text }) => {
			const name = `${taskText(task)} (${waitFacts.tasks[task][1]})`;
			return element(
				"div",
				{ className: "hop", role: "listitem" },
				threadName(name),
				element("span", { title: text }, text),
			);
		}),
	]);
}

/** @param {Picked} picked */
function explainPick({ tid, start, end, step, chain }) {
	const lines = whyTreeLines(explainWindows(timelines[steps.timeline[step]], windowsWithin(start, end)));
	const notes = [
		`All of that time is explained, as by tracectl why --tid ${tid} ` +
			`--time-start ${secondsText(start)} --time-end ${secondsText(end)}`,
	];
	if (waitFacts.period)
		notes.unshift(
			`Waits shorter than ${durationText(waitFacts.period)} were sampled, so their causes are estimates.`,
		);
	if (steps.flags[step] & STEP_IS_IDLE && chain.length)
		notes.unshift("The thread was idle: waiting for work, or asleep.");
	showText("why-tree", lines.join("\n"));
	showText("why-notes", notes.join(" "));
}

const drawPickedWhy = memo(
	/** @param {Picked | null} picked @param {number} width */ (picked, width) => {
		const isWait = picked !== null && picked.row >= 0 && eventOf(picked.row).role === "wait";
		byId("why").hidden = !picked || !(picked.step >= 0 || isWait);
		if (!picked) return;
		showText(
			"why-title",
			`Why thread ${picked.tid} took ${durationText(picked.end - picked.start)} ` +
				`at ${secondsText(picked.start)} s`,
		);
		byId("chain").hidden = !picked.chain.length;
		if (picked.chain.length) drawChain(picked, width);
		if (picked.step >= 0) {
			explainPick(picked);
		} else {
			showText("why-tree", "");
			const reason =
				picked.end > picked.start
					? "the recording does not say who ended the wait"
					: "it began as the recording ended";
			showText("why-notes", `This is not known: ${findings.cards.why?.problem ?? reason}.`);
		}
	},
);

export function drawWhy() {
	drawPickedWhy(currentPick(), currentSight().width);
}

export function startWhy() {
	byId("why-zoom").onclick = () => {
		const picked = currentPick();
		if (picked) changeView({ zoom: zoomOf(withMargins(picked, 0.04)) });
	};
	byId("why-close").onclick = () => {
		changeView(pickingRow(-1));
		byId("lanes").focus();
	};
}
