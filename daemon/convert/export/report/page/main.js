// Starts the page, and draws all of it whenever the view changes. Each part skips what has stayed the same.
import { followAddress } from "./address.js";
import { drawDetails } from "./details.js";
import { byId } from "./elements.js";
import { drawFlame, startFlame } from "./flame.js";
import { drawHeading } from "./heading.js";
import { drawPanes, showChosenPane, startPanes } from "./panes.js";
import { source } from "./source.js";
import { drawSummary } from "./summary.js";
import { drawTable, startTable } from "./table.js";
import { drawTimeline, startTimeline } from "./timeline.js";
import { startTimelineInput } from "./timeline_input.js";
import { drawToolbar, startToolbar } from "./toolbar.js";
import { drawWhy, startWhy } from "./why.js";

function drawPage(isNavigation = false) {
	drawToolbar();
	drawPanes();
	if (source.hasTimes) {
		drawTimeline();
		drawWhy();
	}
	drawFlame();
	if (source.hasRecords) {
		drawTable();
		drawDetails();
	}
	if (isNavigation) showChosenPane();
}

byId("timeline").hidden = !source.hasTimes;
byId("table").hidden = !source.hasRecords;
drawHeading();
drawSummary();
byId("toolbar").hidden = byId("views").hidden = false;
startToolbar();
startPanes();
startTimeline();
startTimelineInput();
startWhy();
startFlame();
startTable();
followAddress(drawPage);
addEventListener("resize", () => drawPage());
matchMedia("(prefers-color-scheme: dark)").onchange = () => drawPage();
document.body.ariaBusy = "false";
