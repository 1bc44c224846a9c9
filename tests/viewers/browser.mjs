// Starts a headless browser without a network: Chromium from $CHROMIUM or, with BROWSER=firefox, Firefox from $FIREFOX.
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const puppeteer = createRequire(`${process.env.TRACECTL_BUILD}/viewers/`)("puppeteer-core");
const PATIENCE_MS = 120000;

export const isFirefox = process.env.BROWSER === "firefox";

const OPTIONS = isFirefox
	? { browser: "firefox", executablePath: process.env.FIREFOX, extraPrefsFirefox: { "network.dns.disabled": true } }
	: {
			executablePath: process.env.CHROMIUM,
			headless: "shell",
			pipe: true,
			args: [
				"--disable-gpu",
				"--disable-quic",
				"--host-resolver-rules=MAP * ~NOTFOUND",
				...(process.getuid() ? [] : ["--no-sandbox"]),
			],
			// A real scroll bar takes room, which the page must allow for.
			ignoreDefaultArgs: ["--hide-scrollbars"],
		};

/** Calls `use` with a page, and closes the browser after that. */
export async function withPage(use) {
	const browser = await puppeteer.launch({
		...OPTIONS,
		timeout: PATIENCE_MS,
		defaultViewport: { width: 1280, height: 800 },
	});
	try {
		const page = await browser.newPage();
		page.setDefaultTimeout(PATIENCE_MS);
		await use(page);
	} finally {
		await browser.close();
	}
}

/** The script goes on, and fails at its end. */
export function complain(problem) {
	console.error(problem);
	process.exitCode = 1;
}

/** Complains of any error in the console, dialog, or request for something other than a local page. */
export function watchReport(page) {
	page.on("console", message => ["error", "warn"].includes(message.type()) && complain(message.text()));
	page.on("pageerror", complain);
	page.on("request", request => /^file:.*\.html(#|$)/.test(request.url()) || complain(`requested ${request.url()}`));
	page.on("dialog", dialog => {
		complain(`a dialog says ${dialog.message()}`);
		return dialog.dismiss();
	});
}

/** Waits until the page has drawn what the last input has caused. */
export function nextFrame(page) {
	return page.evaluate(() => new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve))));
}

export async function waitForReport(page) {
	await page.waitForSelector("body[aria-busy=false], #failure:not([hidden])");
	await nextFrame(page);
}

/** The file's name may have a view after it, from its # on. */
export async function openReport(page, name) {
	const [file, view] = name.split(/(?=#)(.*)/s);
	await page.goto(pathToFileURL(file).href + (view ?? ""));
	await waitForReport(page);
}

/** Goes to a view as a link within the page would. */
export async function setView(page, view) {
	await page.evaluate(hash => (location.hash = hash), String(new URLSearchParams(view)));
	await nextFrame(page);
}

export function readAll(page, selector) {
	return page.$$eval(selector, found =>
		found.filter(shown => !shown.closest("[hidden]")).map(shown => shown.textContent),
	);
}

/** The point at a share of the timeline's width, and so many pixels below the top of the first lane in sight. */
export function lanePoint(page, share, depth) {
	return page.evaluate(
		(across, down) => {
			document.getElementById("lanes").scrollIntoView({ block: "nearest" });
			const box = document.getElementById("ticks").getBoundingClientRect();
			return [box.x + Math.min(box.width * across, box.width - 1), box.bottom + down];
		},
		Number(share),
		Number(depth),
	);
}
