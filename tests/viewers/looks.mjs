// Checks of how a page looks. Each runs in the browser, and gives a list of the faults that it finds.

/** Text whose contrast with its background is below the 4.5 that WCAG asks for. */
export function findFaintText() {
	const channels = color => color.match(/[\d.]+/g).map(Number);
	const luminance = color =>
		color
			.slice(0, 3)
			.map(value => value / 255)
			.map(value => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
			.reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0);
	// A gradient has several.
	const backgrounds = shown => {
		const style = getComputedStyle(shown),
			[red, green, blue, alpha = 1] = channels(style.backgroundColor);
		if (style.backgroundImage !== "none") return style.backgroundImage.match(/rgb\([^)]*\)/g).map(channels);
		if (alpha === 1) return [[red, green, blue]];
		return backgrounds(shown.parentElement).map(below =>
			[red, green, blue].map((value, index) => value * alpha + below[index] * (1 - alpha)),
		);
	};
	const hasText = shown =>
		shown.matches("input, select") ||
		[...shown.childNodes].some(node => node.nodeType === Node.TEXT_NODE && node.data.trim());
	return [...document.querySelectorAll("body :not(option, [type=checkbox])")]
		.filter(shown => shown.offsetWidth && hasText(shown))
		.filter(shown =>
			backgrounds(shown).some(background => {
				const [dark, light] = [luminance(channels(getComputedStyle(shown).color)), luminance(background)].sort(
					(a, b) => a - b,
				);
				return (light + 0.05) / (dark + 0.05) < 4.5;
			}),
		)
		.map(shown => `faint: ${shown.id || shown.textContent}`);
}

/** Controls, legends and messages that reach past the window, and marks that overlap. */
export function findCutParts() {
	const { clientWidth, scrollWidth } = document.documentElement,
		faults = scrollWidth > clientWidth ? ["the page scrolls sideways"] : [];
	for (const shown of document.querySelectorAll(".bar *:not(option), .legend span, .notice, .mark, #cards td")) {
		const { left, right } = shown.getBoundingClientRect();
		if (left < 0 || right > clientWidth + 0.5) faults.push(`cut off: ${shown.id || shown.textContent}`);
	}
	const marks = [...document.querySelectorAll(".mark")].map(mark => ({
		name: mark.textContent,
		box: mark.getBoundingClientRect(),
	}));
	const overlap = (a, b) => a.left < b.right - 0.5 && b.left < a.right - 0.5 && a.top < b.bottom && b.top < a.bottom;
	return [
		...faults,
		...marks
			.filter(({ box }, index) => marks.slice(0, index).some(other => overlap(box, other.box)))
			.map(({ name }) => `hidden: ${name}`),
	];
}

/** How many pixels of a canvas have each of the timeline's colours for a thread's states. */
export function countStatePixels(canvas) {
	const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height),
		counts = new Map();
	for (let offset = 0; offset < data.length; offset += 4) {
		const color =
			data[offset + 3] === 255 &&
			`#${[...data.subarray(offset, offset + 3)].map(byte => byte.toString(16).padStart(2, "0")).join("")}`;
		counts.set(color, (counts.get(color) ?? 0) + 1);
	}
	return ["running", "runnable", "blocked"].map(
		state => counts.get(getComputedStyle(canvas).getPropertyValue(`--${state}`).trim()) ?? 0,
	);
}
