// Fills the Plotly templates of viewer/presentation/charts.py with data.

/** @import { ChartTemplate, PlotlyAttributes } from "../types.js" */
/**
 * @typedef {{ react(element: Element, traces: object[], layout: object, config: object): void }}
 * Plotly
 */

const PLOTLY_CONFIG = { displayModeBar: false, doubleClick: false };

/** Loaded in the background, so that no image waits for it. @type {Promise<Plotly>} */
const plotlyPromise = new Promise((resolve) => {
  const script = document.createElement("script");
  script.src = new URL("../plotly/plotly.min.js", import.meta.url).href;
  script.onload = () => resolve(Reflect.get(globalThis, "Plotly"));
  document.head.append(script);
});

/** Return the Plotly shape that highlights a row. @param {number} rowIndex */
export function createRowHighlight(rowIndex) {
  return {
    type: "rect",
    xref: "paper",
    x0: -0.5,
    x1: 1.2,
    y0: rowIndex - 0.5,
    y1: rowIndex + 0.5,
    layer: "below",
    fillcolor: "#2a3a50",
    line: { width: 0 },
  };
}

/**
 * Return a function that plots into `element`. A resize repeats its last call.
 * @param {HTMLElement} element
 */
export function createPlotter(element) {
  /** @type {{ traces: object[], layout: object } | null} */
  let figure = null;

  async function drawFigure() {
    const plotly = await plotlyPromise;
    if (!figure || !element.clientWidth) return;
    // Plotly writes into its arguments.
    const { traces, layout } = structuredClone(figure);
    const size = { width: element.clientWidth, height: element.clientHeight };
    plotly.react(element, traces, { ...layout, ...size }, PLOTLY_CONFIG);
  }
  new ResizeObserver(drawFigure).observe(element);

  /**
   * @param {ChartTemplate} template @param {readonly PlotlyAttributes[]} traces
   * @param {PlotlyAttributes} layout
   */
  return function plotChart(template, traces, layout = {}) {
    figure = {
      traces: template.data.map((trace, index) => ({ ...trace, ...traces[index] })),
      layout: { ...template.layout, ...layout },
    };
    drawFigure();
  };
}
