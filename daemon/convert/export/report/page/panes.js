// The panes below the summary: going to one, and changing its height.
import { changeView, endGesture, noteActivePane, view } from "./address.js";
import { bindKeys, byId, followPointer } from "./elements.js";

const PANES = /** @type {const} */ (["timeline", "flame", "table"]);
const PANE_HEIGHT_MIN = 60,
	PANE_HEIGHT_MAX = 4000,
	PANE_HEIGHT_STEP = 40;

/** @param {string} pane */
function paneBody(pane) {
	return /** @type {HTMLElement} */ (byId(pane).querySelector(".pane-body"));
}

/** @param {number} height */
function clampHeight(height) {
	return Math.round(Math.min(PANE_HEIGHT_MAX, Math.max(PANE_HEIGHT_MIN, height)));
}

/**
 * Without a chosen height, a pane is as high as its content, up to a limit.
 * @param {string} pane
 * @param {number} height
 */
export function setContentHeight(pane, height) {
	paneBody(pane).style.setProperty("--content-height", `${height}px`);
}

export function drawPanes() {
	for (const pane of PANES)
		paneBody(pane).style.height = Number(view[pane]) ? `${clampHeight(Number(view[pane]))}px` : "";
}

/** Scrolls to the pane that the view names, and gives it the keyboard. A view without one leads past the summary. */
export function showChosenPane() {
	const shown = [...PANES, "summary"].filter(name => !byId(name).hidden);
	const pane = shown.find(name => name === view.pane) ?? (Object.values(view).some(Boolean) ? shown[0] : undefined);
	if (!pane) return;
	scrollBy(0, byId(pane).getBoundingClientRect().top - byId("toolbar").offsetHeight);
	if (pane === view.pane)
		/** @type {HTMLElement | null} */ (byId(pane).querySelector("a, [tabindex]"))?.focus({ preventScroll: true });
}

/** @param {typeof PANES[number]} pane */
function startResizing(pane) {
	const handle = byId(`${pane}-handle`),
		height = () => paneBody(pane).offsetHeight;
	/** @param {number} wanted */
	const resize = wanted => {
		changeView({ [pane]: String(clampHeight(wanted)) }, handle.id);
		handle.ariaValueNow = view[pane];
	};
	Object.assign(handle, { ariaValueMin: PANE_HEIGHT_MIN, ariaValueMax: PANE_HEIGHT_MAX, ariaValueNow: height() });
	handle.onpointerdown = down => {
		const offset = height() - down.pageY;
		followPointer(handle, down, move => resize(move.pageY + offset), endGesture);
	};
	bindKeys(handle, {
		ArrowUp: () => resize(height() - PANE_HEIGHT_STEP),
		ArrowDown: () => resize(height() + PANE_HEIGHT_STEP),
	});
}

export function startPanes() {
	PANES.forEach(startResizing);
	for (const pane of PANES) byId(pane).addEventListener("focusin", () => noteActivePane(pane));
	for (const button of /** @type {NodeListOf<HTMLButtonElement>} */ (document.querySelectorAll("nav button"))) {
		button.hidden = byId(button.value).hidden;
		button.onclick = () => {
			noteActivePane("");
			changeView({ pane: button.value });
			showChosenPane();
		};
	}
	// What gets the keyboard must not scroll to behind the toolbar.
	new ResizeObserver(
		() => (document.documentElement.style.scrollPaddingTop = `${byId("toolbar").offsetHeight}px`),
	).observe(byId("toolbar"));
}
