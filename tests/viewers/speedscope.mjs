// Has speedscope, in headless Chromium, open each file. Fails unless it then shows the name of the file's first profile.
// Usage: CHROMIUM=PATH node speedscope.mjs FILE...
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const viewers = `${process.env.TRACECTL_BUILD}/viewers/`;
const { chromium } = createRequire(viewers)("playwright-core");
const browser = await chromium.launch({
	executablePath: process.env.CHROMIUM,
	chromiumSandbox: process.getuid() !== 0,
	args: ["--disable-gpu", "--disable-quic"],
});
const page = await browser.newPage({ viewport: { width: 400, height: 200 }, offline: true });

page.setDefaultTimeout(120000);
try {
	for (const file of process.argv.slice(2)) {
		console.log(file);
		await page.goto(pathToFileURL(`${viewers}node_modules/speedscope/dist/release/index.html`).href);
		await page.setInputFiles("input[type=file]", file);
		await page.waitForFunction(
			name => globalThis.document.body.textContent.includes(name),
			JSON.parse(readFileSync(file, "utf8")).profiles[0].name,
			{ polling: 20 },
		);
	}
} finally {
	await browser.close();
}
