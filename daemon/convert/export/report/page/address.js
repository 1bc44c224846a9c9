// All that the user has chosen is kept in the address, after the #, so that reload, Back and a link bring it back.
// Controls only change this view, and all that the page shows is then drawn from it.
import { byId, inputById } from "./elements.js";

/** docs/guides/report.md says what each holds. An empty text is the default. */
const EMPTY_VIEW = {
	where: "",
	only: "",
	from: "",
	to: "",
	thread: "",
	measure: "",
	row: "",
	wait: "",
	zoom: "",
	threads: "",
	order: "",
	search: "",
	focus: "",
	invert: "",
	event: "",
	group: "",
	sum: "",
	sort: "",
	pane: "",
	timeline: "",
	flame: "",
	table: "",
};

/** @typedef {typeof EMPTY_VIEW} View */

/** Browsers refuse to change the address much more often. */
const ADDRESS_INTERVAL_MS = 100;

export const view = { ...EMPTY_VIEW };

/** @type {(isNavigation: boolean) => void} */
let showView = () => {};
let activePane = "",
	lastGesture = "",
	lastWriteTime = -Infinity,
	pendingWrite = 0;

/** @param {Partial<View>} chosen */
export function addressOf(chosen) {
	return `#${Object.entries(chosen)
		.filter(([, value]) => value)
		.map(([key, value]) => `${key}=${encodeURIComponent(value)}`)
		.join("&")}`;
}

function readAddress() {
	// An address that was typed by hand may have the && of an expression as it is.
	const strayAmpersand = new RegExp(`(?<=&)&|&(?!(?:${Object.keys(EMPTY_VIEW).join("|")})=(?!=))`, "g");
	const given = new URLSearchParams(location.hash.slice(1).replace(strayAmpersand, "%26"));
	for (const key of /** @type {(keyof View)[]} */ (Object.keys(view))) view[key] = given.get(key) ?? "";
}

/** @param {"pushState" | "replaceState"} method */
function writeAddress(method) {
	clearTimeout(pendingWrite);
	pendingWrite = 0;
	lastWriteTime = performance.now();
	history[method]({}, "", addressOf(view));
}

/**
 * Changes in a row that have the same gesture, as typing and dragging do, are one step for Back.
 * @param {Partial<View>} change @param {string} [gesture]
 */
export function changeView(change, gesture = "") {
	const goesOn = gesture !== "" && gesture === lastGesture;
	if (Object.entries(change).every(([key, value]) => view[/** @type {keyof View} */ (key)] === value)) return;
	if (!goesOn) endGesture();
	Object.assign(view, { pane: activePane || view.pane }, change);
	lastGesture = gesture;
	if (goesOn && performance.now() < lastWriteTime + ADDRESS_INTERVAL_MS)
		pendingWrite ||= setTimeout(() => writeAddress("replaceState"), ADDRESS_INTERVAL_MS);
	else writeAddress(goesOn ? "replaceState" : "pushState");
	showView(false);
}

/** A link then opens where the user has last worked. @param {string} pane */
export function noteActivePane(pane) {
	activePane = pane;
}

export function endGesture() {
	if (pendingWrite) writeAddress("replaceState");
	lastGesture = "";
}

/** Does what a link to that view would. @param {Partial<View>} chosen */
export function goToView(chosen) {
	changeView({ ...EMPTY_VIEW, ...chosen });
	showView(true);
}

/** Lets an input change one part of the view as the user types. @param {string} id @param {keyof View} key */
export function bindInput(id, key) {
	byId(id).addEventListener("input", () => changeView({ [key]: inputById(id).value }, id));
	byId(id).addEventListener("change", endGesture);
}

/** @param {typeof showView} show It is told whether to go to the view's pane. */
export function followAddress(show) {
	/** @param {boolean} isNavigation */
	const load = isNavigation => {
		clearTimeout(pendingWrite);
		pendingWrite = 0;
		lastGesture = "";
		readAddress();
		show(isNavigation);
	};
	showView = show;
	// Back and Forward lead to entries that have a state, and the browser then scrolls to where it was.
	addEventListener("popstate", ({ state }) => load(state === null));
	load(true);
}
