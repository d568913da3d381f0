// The page. `state.js` owns all that it knows; every other module reads that, and changes it only through `update`.

import { startClock } from "./clock.js";
import { startControls } from "./controls.js";
import { startDrawing } from "./drawing.js";
import { startLists } from "./lists.js";
import { startLoading } from "./loading.js";
import { startNavigation } from "./navigation.js";
import { startNews } from "./news.js";
import { startOutbox } from "./outbox.js";
import { startPanels } from "./panels.js";
import { startPointer } from "./pointer.js";
import { startVerdicts } from "./verdicts.js";

for (const start of [
  startClock, startLists, startPanels, startControls, startPointer, startDrawing,
  startLoading, startNavigation, startVerdicts, startOutbox, startNews,
]) start();
