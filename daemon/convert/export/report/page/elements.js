// Building the page. Traced text only ever becomes a text node or a property, never markup.

/** @param {string} id */
export function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id Of an input, a select or a button element. */
export function inputById(id) {
	return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
	const made = Object.assign(document.createElement(tag), properties);
	made.append(...children);
	return made;
}

/** @param {HTMLElement} parent @param {Iterable<Node>} children More than a call could take as arguments. */
export function setChildren(parent, children) {
	const fragment = document.createDocumentFragment();
	for (const child of children) fragment.append(child);
	parent.replaceChildren(fragment);
}

/** Hides the element while there is nothing to say. @param {string} id @param {string} text */
export function showText(id, text) {
	const shown = byId(id);
	if (shown.textContent !== text) shown.textContent = text;
	shown.hidden = !text;
}

/** An input that already has the value keeps its caret. @param {string} id @param {string} value */
export function showValue(id, value) {
	if (inputById(id).value !== value) inputById(id).value = value;
}

/** @param {string} id @param {[name: string, color: string][]} entries */
export function showLegend(id, entries) {
	setChildren(
		byId(id),
		entries.map(([name, color]) => {
			const swatch = element("i");
			swatch.style.background = color;
			return element("span", {}, swatch, name);
		}),
	);
}

/** Where there is no room for all, the name is cut short, and the id after it stays. @param {string} label */
export function threadName(label) {
	const [name, id = ""] = label.split(/(?= \([^(]*\)$)/);
	return element("div", { className: "thread-name", title: label }, element("span", {}, name), id);
}

/**
 * Sizes and clears a canvas, and gives a pen that draws on it in the page's pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function penFor(canvas, width, height) {
	Object.assign(canvas, {
		width: Math.max(1, width * devicePixelRatio),
		height: Math.max(1, height * devicePixelRatio),
	});
	Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	pen.scale(devicePixelRatio, devicePixelRatio);
	pen.font = "11px system-ui, sans-serif";
	pen.textBaseline = "middle";
	return pen;
}

/** @param {string} name Of a property in the style sheet, without its dashes. */
export function themeColor(name) {
	return getComputedStyle(document.body).getPropertyValue(`--${name}`);
}

/**
 * Keys that are not listed, Tab among them, and those with Ctrl, Alt or Meta, stay the browser's.
 * @param {HTMLElement} target
 * @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
export function bindKeys(target, actions) {
	target.addEventListener("keydown", event => {
		if (event.ctrlKey || event.altKey || event.metaKey || !Object.hasOwn(actions, event.key)) return;
		event.preventDefault();
		actions[event.key](event);
	});
}

/**
 * Follows a pointer until it is let go, which `end` is told of. A scroll on a touch screen cancels it.
 * @param {HTMLElement} target
 * @param {PointerEvent} down
 * @param {(event: PointerEvent) => void} move
 * @param {(isCancelled: boolean) => void} end
 */
export function followPointer(target, down, move, end) {
	const following = new AbortController(),
		{ signal } = following;
	target.setPointerCapture(down.pointerId);
	target.addEventListener("pointermove", move, { signal });
	for (const type of ["pointerup", "pointercancel"]) {
		target.addEventListener(
			type,
			() => {
				following.abort();
				end(type === "pointercancel");
			},
			{ signal },
		);
	}
}
