// tests/lint sets NODE_PATH to the packages in the build folder, which only require() looks at.
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const globals = require("globals");
const MARKUP_PROPERTIES = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
	require("@eslint/js").configs.recommended,
	{ rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" } },
	{
		files: ["daemon/**/*.js"],
		languageOptions: { globals: globals.browser },
		rules: { "no-restricted-properties": ["error", ...MARKUP_PROPERTIES.map(property => ({ property }))] },
	},
	// The tests hand functions to a browser.
	{ files: ["**/*.mjs"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
