// Opens a report in a headless browser and uses it as a person would, printing a line for each step that reads.
// Usage: node report.mjs FILE[#VIEW] [STEP [ARGUMENT]...]...
import { lanePoint, nextFrame, openReport, readAll, waitForReport, watchReport, withPage } from "./browser.mjs";
import { countStatePixels, findCutParts, findFaintText } from "./looks.mjs";

const [file, ...words] = process.argv.slice(2);
const TAB_STOPS_MAX = 300;

async function findWithText(page, selector, text) {
	const index = await page.$$eval(
		selector,
		(all, wanted) => all.findIndex(found => found.textContent.includes(wanted)),
		text,
	);
	if (index < 0) throw new Error(`there is no ${selector} with '${text}'`);
	const found = (await page.$$(selector))[index];
	await found.evaluate(shown => shown.scrollIntoView({ block: "nearest" }));
	await nextFrame(page);
	// Scrolling makes a list's items anew.
	return (await found.evaluate(shown => shown.isConnected)) ? found : findWithText(page, selector, text);
}

async function dragMouse({ mouse }, from, to) {
	await mouse.move(...from);
	await mouse.down();
	await mouse.move(...to, { steps: 4 });
	await mouse.up();
}

/** The keys are apart by blanks, and "Shift+" may stand before each. */
async function pressKeys(page, keys) {
	for (const key of keys.split(" ")) {
		const isShifted = key.startsWith("Shift+");
		if (isShifted) await page.keyboard.down("Shift");
		await page.keyboard.press(key.replace("Shift+", ""));
		if (isShifted) await page.keyboard.up("Shift");
	}
}

async function goInHistory(page, count) {
	await page.evaluate(
		steps =>
			new Promise(resolve => {
				addEventListener("popstate", () => resolve(), { once: true });
				history.go(steps);
			}),
		count,
	);
}

/** Each takes the page, and then as many words as it has parameters. What it gives is printed. */
const STEPS = {
	read: async (page, selector) => (await readAll(page, selector)).join("|").replaceAll("\n", "|"),
	count: (page, selector) => page.$$eval(selector, found => found.filter(shown => shown.offsetHeight).length),
	value: (page, selector) => page.$eval(selector, input => (input.type === "checkbox" ? input.checked : input.value)),
	address: page => page.evaluate(() => decodeURIComponent(location.hash)),
	height: (page, selector) => page.$eval(selector, shown => shown.offsetHeight),
	/** Whether it is there to be seen without scrolling. */
	inSight: (page, selector) =>
		page.$eval(selector, shown => {
			const { x, y, width, height } = shown.getBoundingClientRect();
			return shown.contains(document.elementFromPoint(x + width / 2, y + Math.min(height / 2, 10)));
		}),
	states: async (page, selector) => (await page.$eval(selector, countStatePixels)).join(" "),
	faults: async page =>
		[...(await page.evaluate(findFaintText)), ...(await page.evaluate(findCutParts))].join("|") || "none",

	async click(page, selector, text) {
		await (await findWithText(page, selector, text)).click();
	},
	async type(page, selector, text) {
		await page.focus(selector);
		await page.$eval(selector, input => input.select());
		await (text ? page.keyboard.type(text) : page.keyboard.press("Backspace"));
		await page.keyboard.press("Enter");
	},
	async choose(page, selector, value) {
		if (!(await page.select(selector, value)).includes(value))
			throw new Error(`${selector} does not offer '${value}'`);
	},
	press: pressKeys,
	/** Presses Tab until it has the keyboard. */
	async tabTo(page, selector) {
		for (
			let count = 0;
			!(await page.evaluate(wanted => document.activeElement.matches(wanted), selector));
			count++
		) {
			if (count === TAB_STOPS_MAX) throw new Error(`Tab does not get to ${selector}`);
			await page.keyboard.press("Tab");
		}
	},
	point: async (page, share, depth) => page.mouse.click(...(await lanePoint(page, share, depth))),
	drag: async (page, from, to) => dragMouse(page, await lanePoint(page, from, 15), await lanePoint(page, to, 15)),
	async pull(page, selector, pixels) {
		const { x, y, width, height } = await (await findWithText(page, selector, "")).boundingBox();
		await dragMouse(page, [x + width / 2, y + height / 2], [x + width / 2, y + height / 2 + Number(pixels)]);
	},
	back: page => goInHistory(page, -1),
	forward: page => goInHistory(page, 1),
	async reload(page) {
		await page.reload();
		await waitForReport(page);
	},
	open: openReport,
	width: (page, pixels) => page.setViewport({ width: Number(pixels), height: 800 }),
	scheme: (page, value) => page.emulateMediaFeatures([{ name: "prefers-color-scheme", value }]),
	async screenshot(page, path) {
		await page.screenshot({ path });
	},
	async wholeScreenshot(page, path) {
		await page.screenshot({ path, fullPage: true });
	},
};

await withPage(async page => {
	watchReport(page);
	await openReport(page, file);
	while (words.length) {
		const step = STEPS[words.shift()],
			result = await step(page, ...words.splice(0, step.length - 1));
		if (result !== undefined) console.log(String(result));
		await nextFrame(page);
	}
});
