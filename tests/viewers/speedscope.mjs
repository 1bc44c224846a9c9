// Has speedscope, in a headless browser, open each file. Fails unless it then shows the name of its first profile.
// Usage: node speedscope.mjs FILE...
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { withPage } from "./browser.mjs";

const viewer = pathToFileURL(
	`${process.env.TRACECTL_BUILD}/viewers/node_modules/speedscope/dist/release/index.html`,
).href;

await withPage(async page => {
	await page.setViewport({ width: 400, height: 200 });
	for (const file of process.argv.slice(2)) {
		console.log(file);
		await page.goto(viewer);
		await (await page.waitForSelector("input[type=file]")).uploadFile(file);
		await page.waitForFunction(
			name => document.body.textContent.includes(name),
			{ polling: 20 },
			JSON.parse(readFileSync(file, "utf8")).profiles[0].name,
		);
	}
});
