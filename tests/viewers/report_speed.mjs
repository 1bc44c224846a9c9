// Prints, in milliseconds, how long a report takes to open, and the median and the longest time that it takes to draw
// all its views after the mouse has moved in a drag.
// Usage: node report_speed.mjs FILE
import { lanePoint, nextFrame, openReport, readAll, watchReport, withPage } from "./browser.mjs";

const MOVES = 20;

async function timed(action) {
	const start = performance.now();
	await action();
	return performance.now() - start;
}

await withPage(async page => {
	watchReport(page);
	const opening = await timed(() => openReport(page, process.argv[2])),
		moves = [],
		counts = new Set();
	await page.mouse.move(...(await lanePoint(page, 0.1, 15)));
	await page.mouse.down();
	for (let move = 1; move <= MOVES; move++) {
		const point = await lanePoint(page, 0.1 + (0.85 * move) / MOVES, 15);
		moves.push(await timed(() => page.mouse.move(...point).then(() => nextFrame(page))));
		counts.add(String(await readAll(page, "#row-count")));
	}
	await page.mouse.up();
	if (counts.size < 2) throw new Error("the table has not followed the drag");
	moves.sort((a, b) => a - b);
	console.log([opening, moves[MOVES / 2], moves.at(-1)].map(Math.round).join(" "));
});
