// The audit screen: the report's tables, and the CSV export of the log.

import { fetchOrShowError } from "../api/client.js";
import { downloadFile, getElement } from "../components/dom.js";
import { renderTables } from "../components/tables.js";
import { showScreen } from "../store.js";

export function initAuditScreen() {
  getElement("open-audit").onclick = async () => {
    const event = await fetchOrShowError("audit/tables", null);
    if (!event) return;
    renderTables(getElement("audit-tables"), event.tables);
    showScreen("audit");
  };
  getElement("export-audit").onclick = async () => {
    const event = await fetchOrShowError("audit/csv", null);
    if (event) downloadFile([event.text], "retinalens-audit.csv");
  };
}
