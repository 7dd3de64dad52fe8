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

// Plotly's own legend cuts long names off. In this one they wrap.
function drawLegend(chart, entries) {
  const items = entries.map(({ name, colour, group }) => {
    const item = document.createElement("li"), label = document.createElement("label");
    const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: true });
    box.style.accentColor = colour;
    box.onchange = () => {
      const traces = chart.data.flatMap((trace, number) => (trace.legendgroup === group ? [number] : []));
      Plotly.restyle(chart, { visible: box.checked }, traces);
    };
    label.append(box, name);
    item.append(label);
    return item;
  });
  chart.previousElementSibling.replaceChildren(...items);
}

function draw(element, traces, layout) {
  const shared = {
    paper_bgcolor: "#0000", plot_bgcolor: "#0000", font: { color: theme("--ink") },
    hoverlabel: { bgcolor: theme("--panel"), font: { color: theme("--ink") } },
    margin: { l: 10, r: 10, t: 10, b: 10 }, showlegend: false,
    dragmode: false, // or a chart takes the swipes that should scroll the page
  };
  Plotly.react(element, traces, { ...shared, ...layout }, { displayModeBar: false, responsive: true });
}

function drawCurves() {
  const against = byId("against").value, isWins = byId("measure").value === "wins";
  const groups = data.curves.filter((group) => group.game === byId("game").value);
  const traces = groups.flatMap((group, rank) => {
    const colour = COLOURS[rank] ?? GREY, legendgroup = `group ${rank}`;
    const training = group[against][isWins ? "wins" : "return"], evaluation = group[against][isWins ? "eval-wins" : "eval"];
    const line = (curve, kind, more) => ({
      x: curve.x, y: curve.mean, legendgroup, name: groups.length > 1 ? `group ${asText(group.name)}` : "",
      hovertemplate: `${kind}: %{y} at %{x:,.4~r}`, ...more,
    });
    const band = training.low && rank < COLOURS.length ? [{
      x: [...training.x, ...[...training.x].reverse()], y: [...training.high, ...[...training.low].reverse()],
      mode: "none", fill: "toself", fillcolor: colour + "30", legendgroup, hoverinfo: "skip",
    }] : [];
    return [
      ...band,
      line(training, "training", { mode: training.x.length > 1 ? "lines" : "markers", line: { color: colour } }),
      line(evaluation, "evaluation", { mode: "lines+markers", line: { color: colour, dash: "dot" } }),
    ];
  });
  const yaxis = isWins ? axis("share won", { tickformat: ".0%", range: [-0.03, 1.03] }) : axis("mean return", { hoverformat: ",.1f" });
  draw(byId("curve-chart"), traces, { xaxis: axis(against, { rangemode: "tozero" }), yaxis, hovermode: "closest", hoverdistance: -1 });
  const named = groups.length > 1 ? groups.slice(0, COLOURS.length) : [];
  drawLegend(byId("curve-chart"), named.map((group, rank) => ({
    name: `${group.label} (${group.runs} ${group.runs > 1 ? "runs" : "run"})`, colour: COLOURS[rank], group: `group ${rank}`,
  })));
}

function drawEndings() {
  const { x, counts } = data.endings[byId("state").selectedIndex];
  const traces = counts.map(([ending, y]) => ({
    type: "bar", x, y, customdata: y, legendgroup: ending, name: asText(ending.replace("_", " ")), marker: { color: ENDINGS[ending] ?? GREY },
    hovertemplate: "%{y:.0f}%: %{customdata} episodes",
  }));
  const axes = { xaxis: axis("steps"), yaxis: axis("training episodes", { ticksuffix: "%" }) };
  draw(byId("ending-chart"), traces, { ...axes, barmode: "stack", barnorm: "percent" });
  drawLegend(byId("ending-chart"), counts.map(([ending]) => ({ name: ending.replace("_", " "), colour: ENDINGS[ending] ?? GREY, group: ending })));
}

function drawReturns() {
  const traces = Object.entries(data.returns).map(([name, x], number) => ({
    type: "histogram", x, name, legendgroup: name, hovertemplate: "%{y:.0f}% at %{x}<extra></extra>", histnorm: "percent", nbinsx: 30, marker: { color: COLOURS[number] },
  }));
  draw(byId("return-chart"), traces, { xaxis: axis("return at the episode's end"), yaxis: axis("episodes", { ticksuffix: "%", hoverformat: ".0f" }) });
  drawLegend(byId("return-chart"), traces.map(({ name, marker }) => ({ name, colour: marker.color, group: name })));
}

const upright = (x, color, width) => ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color, width } });

const secondsOf = (number) => data.timeLines[number].x.at(-1) || 1;

// The rectangle that a time line's x axis spans, on the screen.
const plotArea = (chart) => chart.querySelector(".nsewdrag").getBoundingClientRect();

function drawTimeLine(element, number) {
  const { x, returns, values, actions, lost } = data.timeLines[number];
  const value = data.valueKind === "Q-values" ? "value" : "confidence";
  const traces = [{ x, y: returns, name: "return", line: { shape: "hv", color: COLOURS[0] } }];
  const layout = { xaxis: axis("seconds; red marks a hit", { anchor: "free", position: 0, range: [0, secondsOf(number)] }), yaxis: axis("return") };
  if (actions.length) {
    traces.push({ x, y: values, name: value, yaxis: "y2", line: { color: COLOURS[1] } });
    traces.push({ x, y: actions.map((name) => shortened(name, 40)), name: "action", yaxis: "y3", mode: "markers", marker: { size: 4, symbol: "square", color: COLOURS[2] } });
    layout.yaxis.domain = [0.76, 1];
    layout.yaxis2 = axis(value, { domain: [0.48, 0.72], hoverformat: ".2f" });
    layout.yaxis3 = axis("", { domain: [0, 0.44], type: "category", categoryorder: "category descending", dtick: 1, tickfont: { size: 9 } });
  }
  draw(element, traces, { ...layout, shapes: lost.map((at) => upright(at, "#ef444480", 1)), hovermode: "x" });
}

// The cursor is no part of the chart, as each redrawing would forget what the pointer is over.
function linkToVideo(chart, number) {
  const video = chart.previousElementSibling, seconds = secondsOf(number);
  const cursor = Object.assign(document.createElement("div"), { className: "cursor" });
  const moveCursor = () => {
    const area = plotArea(chart), axes = [...chart.querySelectorAll(".nsewdrag")].at(-1).getBoundingClientRect();
    const origin = chart.getBoundingClientRect(), share = Math.min(video.currentTime / seconds, 1);
    cursor.style.left = `${area.left - origin.left + share * area.width}px`;
    cursor.style.top = `${area.top - origin.top}px`;
    cursor.style.height = `${axes.bottom - area.top}px`;
  };
  chart.append(cursor);
  video.ontimeupdate = moveCursor;
  chart.on("plotly_afterplot", moveCursor);
  chart.onclick = (event) => {
    const area = plotArea(chart);
    video.currentTime = Math.max((event.clientX - area.left) / area.width, 0) * seconds;
  };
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
document.querySelectorAll(".time-line").forEach(linkToVideo);
