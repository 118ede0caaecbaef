// Step lines that change as a job runs or a tree is picked. Other charts come from the server.

import { useWidth } from "./hooks.js";
import { html, useLayoutEffect } from "./ui.js";
import { number } from "./words.js";

const HEIGHT = 220, LEFT = 64, RIGHT = 16, TOP = 12, BOTTOM = 42;

// Each series has a `name` and [x, y] `points`. With `onPick`, the first one's points can be pressed.
export function Chart({ xName, series, format = number, picked, onPick }) {
  const [ref, width] = useWidth();
  useLayoutEffect(() => {
    const points = series.flatMap((each) => each.points), svg = d3.select(ref.current).select("svg");
    const scale = (axis, range) => d3.scaleLinear([0, d3.max(points, (point) => point[axis]) || 1], range).nice();
    const x = scale(0, [LEFT, width - RIGHT]), y = scale(1, [HEIGHT - BOTTOM, TOP]);
    const xTicks = x.ticks(width / 90).filter((tick) => !onPick || Number.isInteger(tick));
    svg.selectChildren().remove();
    svg.append("g").attr("transform", `translate(0,${HEIGHT - BOTTOM})`)
      .call(d3.axisBottom(x).tickValues(xTicks).tickFormat((tick) => number(tick)));
    svg.append("g").attr("transform", `translate(${LEFT},0)`)
      .call(d3.axisLeft(y).ticks(4).tickSize(LEFT + RIGHT - width).tickFormat((tick) => format(tick)));
    svg.append("text").attr("x", (LEFT + width) / 2).attr("y", HEIGHT - 6).attr("text-anchor", "middle").text(xName);
    const line = d3.line((point) => x(point[0]), (point) => y(point[1])).curve(d3.curveStepAfter);
    svg.selectAll().data(series).join("path").attr("class", (_, at) => `series series-${at}`).attr("d", (each) => line(each.points));
    if (!onPick) return;
    svg.selectAll().data(series[0].points.entries()).join("circle")
      .attr("cx", ([, point]) => x(point[0])).attr("cy", ([, point]) => y(point[1]))
      .attr("r", ([at]) => (at === picked ? 7 : 4)).classed("picked", ([at]) => at === picked)
      .on("click", (_, [at]) => onPick(at));
  });
  const names = series.map((each) => each.name);
  return html`
    <figure class="chart" ref=${ref}>
      <figcaption>${names.map((name, at) => html`<span class=${`series-${at}`}>${name}</span>`)}</figcaption>
      <svg width="100%" height=${HEIGHT} role="img" aria-label=${`${names.join(" and ")}, by ${xName}`} />
    </figure>`;
}
