// A page whose script has failed may show numbers that no longer fit its controls, so it says so.
import { showText } from "./elements.js";

addEventListener("error", event => {
	// The browser also reports its own trouble with layout this way, but without an error.
	if (event.error)
		showText(
			"failure",
			`This report cannot be shown. The file may be cut short, or the browser too old. (${event.message})`,
		);
});
