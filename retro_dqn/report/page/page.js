const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const COLOURS = ["#3b82f6", "#f59e0b", "#10b981", "#ef4444", "#a855f7", "#06b6d4", "#ec4899", "#84cc16", "#a16207", "#64748b"];
const GREY = "#8b8f9c";
const ENDINGS = { won: "#10b981", lost: "#ef4444", done: "#3b82f6", no_progress: "#f59e0b", step_cap: "#a855f7" };

// Plotly reads tags in any text that it draws.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shortened = (text, most) => asText(text.length > most ? text.slice(0, most - 1) + "…" : text);
const theme = (name) => getComputedStyle(document.body).getPropertyValue(name);
const axis = (title, more) => ({
  title: { text: title, standoff: 6 }, gridcolor: theme("--line"), zeroline: false, automargin: true, fixedrange: true, ...more,
});

function draw(element, traces, layout) {
  const shared = {
    paper_bgcolor: "#0000", plot_bgcolor: "#0000", font: { color: theme("--ink") },
    hoverlabel: { bgcolor: theme("--panel"), font: { color: theme("--ink") }, namelength: -1 },
    margin: { l: 10, r: 10, t: 10, b: 10 }, legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", maxheight: 0.4 },
  };
  Plotly.react(element, traces, { ...shared, ...layout }, { displayModeBar: false, responsive: true });
}

function drawCurves() {
  const against = byId("against").value, isWins = byId("measure").value === "wins";
  const groups = data.curves.filter((group) => group.game === byId("game").value);
  const traces = groups.flatMap((group, rank) => {
    const colour = COLOURS[rank] ?? GREY, name = shortened(group.label, 60);
    const training = group[against][isWins ? "wins" : "return"], evaluation = group[against][isWins ? "eval-wins" : "eval"];
    const line = (curve, kind, more) => ({
      x: curve.x, y: curve.mean, legendgroup: rank, name: groups.length > 1 ? name : kind,
      hovertemplate: `${kind}: %{y} at %{x:,.4~r}`, ...more,
    });
    const band = training.low && rank < COLOURS.length ? [{
      x: [...training.x, ...[...training.x].reverse()], y: [...training.high, ...[...training.low].reverse()],
      mode: "none", fill: "toself", fillcolor: colour + "30", legendgroup: rank, showlegend: false, hoverinfo: "skip",
    }] : [];
    return [
      ...band,
      line(training, "training", { mode: training.x.length > 1 ? "lines" : "markers", line: { color: colour }, showlegend: rank < COLOURS.length }),
      line(evaluation, "evaluation", { mode: "lines+markers", line: { color: colour, dash: "dot" }, showlegend: groups.length === 1 }),
    ];
  });
  const yaxis = isWins ? axis("share won", { tickformat: ".0%", range: [-0.03, 1.03] }) : axis("mean return", { hoverformat: ",.1f" });
  draw(byId("curve-chart"), traces, { xaxis: axis(against, { rangemode: "tozero" }), yaxis, hovermode: "closest", hoverdistance: -1 });
}

function drawEndings() {
  const { x, counts } = data.endings[byId("state").selectedIndex];
  const traces = counts.map(([ending, y]) => ({
    type: "bar", x, y, customdata: y, name: asText(ending.replace("_", " ")), marker: { color: ENDINGS[ending] ?? GREY },
    hovertemplate: "%{y:.0f}%: %{customdata} episodes",
  }));
  const axes = { xaxis: axis("steps"), yaxis: axis("training episodes", { ticksuffix: "%" }) };
  draw(byId("ending-chart"), traces, { ...axes, barmode: "stack", barnorm: "percent", showlegend: true });
}

function drawReturns() {
  const traces = Object.entries(data.returns).map(([name, x], number) => ({
    type: "histogram", x, name, histnorm: "percent", nbinsx: 30, marker: { color: COLOURS[number] },
  }));
  draw(byId("return-chart"), traces, { xaxis: axis("return at the episode's end"), yaxis: axis("episodes", { ticksuffix: "%", hoverformat: ".0f" }) });
}

const upright = (x, color, width) => ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color, width } });

function drawTimeLine(element, number) {
  const { x, returns, values, actions, lost } = data.timeLines[number];
  const value = data.valueKind === "Q-values" ? "value" : "confidence";
  const traces = [{ x, y: returns, name: "return", line: { shape: "hv", color: COLOURS[0] } }];
  const layout = { xaxis: axis("seconds of the video; red marks a hit or a lost life", { anchor: "free", position: 0 }), yaxis: axis("return") };
  if (actions.length) {
    traces.push({ x, y: values, name: value, yaxis: "y2", line: { color: COLOURS[1] } });
    traces.push({ x, y: actions.map((name) => shortened(name, 40)), name: "action", yaxis: "y3", mode: "markers", marker: { size: 4, symbol: "square", color: COLOURS[2] } });
    layout.yaxis.domain = [0.76, 1];
    layout.yaxis2 = axis(value, { domain: [0.48, 0.72], hoverformat: ".2f" });
    layout.yaxis3 = axis("", { domain: [0, 0.44], type: "category", categoryorder: "category descending", dtick: 1, tickfont: { size: 9 } });
  }
  const shapes = [upright(element.previousElementSibling.currentTime, theme("--ink"), 2), ...lost.map((at) => upright(at, "#ef444480", 1))];
  draw(element, traces, { ...layout, shapes, showlegend: false, hovermode: "x" });
}

function drawAll() {
  drawCurves();
  drawEndings();
  drawReturns();
  document.querySelectorAll(".time-line").forEach(drawTimeLine);
}

function offer(id, names) {
  byId(id).append(...names.map((name) => new Option(name, name)));
  byId(id).parentElement.hidden = names.length < 2;
}

offer("game", [...new Set([data.game, ...data.curves.map((group) => group.game)])]);
offer("state", data.endings.map((each) => each.state));
byId("measure").parentElement.hidden = !data.curves.some((group) => group.steps.wins.x.length);
drawAll();
for (const id of ["game", "measure", "against"]) byId(id).onchange = drawCurves;
byId("state").onchange = drawEndings;
matchMedia("(prefers-color-scheme: dark)").onchange = drawAll;
for (const chart of document.querySelectorAll(".time-line")) {
  const video = chart.previousElementSibling;
  video.ontimeupdate = () => Plotly.relayout(chart, { "shapes[0].x0": video.currentTime, "shapes[0].x1": video.currentTime });
  chart.on("plotly_click", (event) => (video.currentTime = event.points[0].x));
}
