// A scrolling list of which only the items in sight exist.
import { element, setChildren } from "./elements.js";
import { countWhile } from "./memo.js";

/** Browsers cut taller elements short, so a longer list scrolls faster than its scroll bar. */
const CONTENT_HEIGHT_MAX = 8e6;

export class LongList {
	/** @param {HTMLElement} box @param {(index: number) => HTMLElement} makeItem */
	constructor(box, makeItem) {
		this.box = box;
		this.makeItem = makeItem;
		this.count = 0;
		/** @type {(index: number) => number} */
		this.topOf = () => 0;
		this.content = box.appendChild(element("div", { className: "content", role: "presentation" }));
		box.addEventListener("scroll", () => this.draw());
	}

	/** @param {number} count @param {(index: number) => number} topOf It also takes the count, for the end. */
	setItems(count, topOf) {
		Object.assign(this, { count, topOf });
		this.content.style.height = `${Math.min(topOf(count), CONTENT_HEIGHT_MAX)}px`;
	}

	get speed() {
		const height = this.topOf(this.count),
			{ clientHeight } = this.box;
		return height > CONTENT_HEIGHT_MAX ? (height - clientHeight) / (CONTENT_HEIGHT_MAX - clientHeight) : 1;
	}

	/** The item at a distance from the top of the box; or the count, past the last. @param {number} y */
	indexAt(y) {
		const wanted = this.box.scrollTop * this.speed + y;
		return countWhile(this.count, index => this.topOf(index + 1) <= wanted);
	}

	draw() {
		const { scrollTop, clientHeight } = this.box,
			shift = scrollTop * (this.speed - 1),
			items = [];
		const end = Math.min(this.count, this.indexAt(clientHeight) + 1);
		for (let index = this.indexAt(0); index < end; index++) {
			const item = this.makeItem(index);
			item.style.top = `${this.topOf(index) - shift}px`;
			items.push(item);
		}
		setChildren(this.content, items);
	}

	/** @param {number} index */
	reveal(index) {
		const { box, speed } = this,
			lowest = Math.ceil((this.topOf(index + 1) - box.clientHeight) / speed);
		box.scrollTop = Math.min(Math.floor(this.topOf(index) / speed), Math.max(box.scrollTop, lowest));
	}
}
