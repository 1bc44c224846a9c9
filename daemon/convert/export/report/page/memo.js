// The views work their results out again only when something that those depend on has changed.

/**
 * Remembers the result for the latest arguments.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...given: Arguments) => Result} compute
 * @returns {(...given: Arguments) => Result}
 */
export function memo(compute) {
	/** @type {{given: Arguments, result: Result} | undefined} */
	let last;
	return (...given) => {
		if (!last || given.some((argument, index) => argument !== last?.given[index]))
			last = { given, result: compute(...given) };
		return last.result;
	};
}

/**
 * How many of the first items pass a test that none passes after one has failed it.
 * @param {number} count
 * @param {(index: number) => boolean} passes
 */
export function countWhile(count, passes) {
	let low = 0,
		high = count;
	while (low < high) {
		const middle = (low + high) >>> 1;
		if (passes(middle)) low = middle + 1;
		else high = middle;
	}
	return low;
}
