// The entry point, which viewer/server/page.py calls with the settings.

import { closeSession } from "./api/client.js";
import { initAdviceBanner } from "./components/advice_banner.js";
import { initFigureDialog } from "./components/figure_dialog.js";
import { initNotices } from "./components/notices.js";
import { initAuditScreen } from "./screens/audit.js";
import { correctCase } from "./screens/case_actions.js";
import { initComparisonScreen } from "./screens/comparison.js";
import { initFundusScreen } from "./screens/fundus.js";
import { initLocaliserScreen } from "./screens/localisers.js";
import { initOctScreen } from "./screens/oct.js";
import { initPageShell } from "./screens/page_shell.js";
import { initProgressScreen } from "./screens/progress.js";
import { initWelcomeScreen } from "./screens/welcome.js";
import { initWorklistScreen } from "./screens/worklist.js";
import { getState } from "./store.js";

/** @import { FigureOptions, Settings } from "./types.js" */

/** @param {Settings} settings */
export function start(settings) {
  const octScreen = initOctScreen(settings);
  const fundusScreen = initFundusScreen(settings);

  /** @returns {FigureOptions} */
  function getFigureOptions() {
    const { caseScreen } = getState().page;
    if (caseScreen === "reading") return octScreen.getFigureOptions();
    if (caseScreen === "fundus") return fundusScreen.getFigureOptions();
    return { view: {}, kinds: ["report"] };
  }

  initPageShell(settings);
  initAdviceBanner();
  initNotices(correctCase);
  initFigureDialog(getFigureOptions);
  initLocaliserScreen();
  initProgressScreen(settings);
  initComparisonScreen(settings);
  initWorklistScreen(settings, getFigureOptions);
  initAuditScreen();
  initWelcomeScreen(settings);
  addEventListener("pagehide", closeSession);
}
