// Opens a report in headless Chromium and uses it as a person would, printing a line for each step that reads.
// Fails on any error in the console, dialog, or request for something other than the page.
// Usage: CHROMIUM=PATH node report.mjs FILE [STEP [ARGUMENT]...]...
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const { chromium } = createRequire(`${process.env.TRACECTL_BUILD}/viewers/`)("playwright-core");
const [file, ...words] = process.argv.slice(2);
const address = pathToFileURL(file).href;

const browser = await chromium.launch({
	executablePath: process.env.CHROMIUM,
	chromiumSandbox: process.getuid() !== 0,
	args: ["--disable-gpu", "--disable-quic"],
});
const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, offline: true });
page.setDefaultTimeout(120000);

function complain(problem) {
	console.error(problem);
	process.exitCode = 1;
}

const withText = (selector, text) => page.locator(selector).filter({ hasText: text }).first();

/** The point at a share of the way along the first lane. */
async function lanePoint(share) {
	const box = await page.locator("#ticks").boundingBox();
	return [box.x + Math.min(box.width * share, box.width - 1), box.y + box.height + 15];
}

const steps = {
	read: async selector => console.log((await page.locator(selector).allTextContents()).join("|")),
	count: async selector => console.log(await page.locator(`${selector}:visible`).count()),
	click: (selector, text) => withText(selector, text).click(),
	type: (selector, text) => page.locator(selector).fill(text),
	choose: (selector, label) => page.locator(selector).selectOption({ label }),
	press: key => page.keyboard.press(key),
	point: async share => page.mouse.click(...await lanePoint(share)),
	async drag(from, to) {
		await page.mouse.move(...await lanePoint(from));
		await page.mouse.down();
		await page.mouse.move(...await lanePoint(to), { steps: 4 });
		await page.mouse.up();
	},
	screenshot: path => page.screenshot({ path }),
};

page.on("console", message => ["error", "warning"].includes(message.type()) && complain(message.text()));
page.on("pageerror", complain);
page.on("request", request => request.url() === address || complain(`requested ${request.url()}`));
page.on("dialog", dialog => {
	complain(`a dialog says ${dialog.message()}`);
	return dialog.dismiss();
});
try {
	await page.goto(address);
	while (words.length) {
		const step = steps[words.shift()];
		await step(...words.splice(0, step.length));
	}
} finally {
	await browser.close();
}
