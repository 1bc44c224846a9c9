// Reads the data that blocks.c has put after the page.

/** Gives null if there is no such element. @param {string} id */
export function readJson(id) {
	return JSON.parse(document.getElementById(id)?.textContent ?? "null");
}

/** @param {Element} script */
async function unpackBlock(script) {
	const text = atob(script.textContent ?? ""),
		packed = new Uint8Array(text.length);
	for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
	script.remove();
	const stream = new Response(packed).body?.pipeThrough(new DecompressionStream("deflate"));
	return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** The bytes of all blocks of one series. @param {string} name */
export async function unpackBlocks(name) {
	const parts = await Promise.all([...document.querySelectorAll(`script.${name}`)].map(unpackBlock));
	const bytes = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
	let offset = 0;
	for (const part of parts) {
		bytes.set(part, offset);
		offset += part.length;
	}
	return bytes;
}

/** Reads integers of seven bits a byte, the lowest first. */
export class NumberReader {
	/** @param {Uint8Array} bytes */
	constructor(bytes) {
		this.bytes = bytes;
		this.offset = 0;
	}

	get isAtEnd() {
		return this.offset >= this.bytes.length;
	}

	next() {
		let byte = this.bytes[this.offset++],
			number = byte & 127;
		for (let factor = 128; byte > 127; factor *= 128) {
			byte = this.bytes[this.offset++];
			number += (byte & 127) * factor;
		}
		return number;
	}

	/** The sign is in the lowest bit. */
	nextSigned() {
		const isNegative = this.bytes[this.offset] & 1,
			half = this.next() / 2;
		return isNegative ? -half - 0.5 : half;
	}
}
