// Building the page. Traced text only ever becomes a text node or a property, never markup.

/** @param {string} id */
export function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id Of an input or a select element. */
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
	for (const child of children)
		fragment.append(child);
	parent.replaceChildren(fragment);
}

/** A scrolling list of which only the items in sight exist. */
export class LongList {
	/** @param {HTMLElement} box @param {number} itemHeight @param {(index: number) => HTMLElement} makeItem */
	constructor(box, itemHeight, makeItem) {
		this.box = box;
		this.itemHeight = itemHeight;
		this.makeItem = makeItem;
		this.count = 0;
		this.content = box.appendChild(element("div"));
		box.addEventListener("scroll", () => this.draw());
		new ResizeObserver(() => this.draw()).observe(box);
	}

	draw(count = this.count) {
		this.count = count;
		this.content.style.height = `${count * this.itemHeight}px`;
		const { scrollTop, clientHeight } = this.box, items = [];
		const end = Math.min(count, (scrollTop + clientHeight) / this.itemHeight);
		for (let index = Math.max(0, Math.floor(scrollTop / this.itemHeight)); index < end; index++) {
			const item = this.makeItem(index);
			item.style.top = `${index * this.itemHeight}px`;
			items.push(item);
		}
		setChildren(this.content, items);
	}

	/** @param {number} index */
	reveal(index) {
		const top = index * this.itemHeight, { scrollTop, clientHeight } = this.box;
		this.box.scrollTop = Math.min(top, Math.max(scrollTop, top + this.itemHeight - clientHeight));
	}
}
