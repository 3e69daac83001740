// Draws each figure[data-chart]; chart.go says what its JSON holds.

const colour = (name) => () => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const font = "11.5px Inter, system-ui, sans-serif";
const hour = 3600, day = 24 * hour;

function numberFormat(chart) {
  const options = chart.percent ? { style: "percent", maximumFractionDigits: 1 } : { maximumSignificantDigits: 4 };
  return new Intl.NumberFormat("en-US", options).format;
}

function timeFormat(chart, options) {
  const format = new Intl.DateTimeFormat("en-US", { timeZone: chart.zone, hourCycle: "h23", ...options }).format;
  return (seconds) => format(seconds * 1000);
}

function axes(chart) {
  const date = timeFormat(chart, { month: "short", day: "numeric" });
  const clock = timeFormat(chart, { hour: "2-digit", minute: "2-digit" });
  const number = numberFormat(chart);
  const shared = { font, stroke: colour("muted"), ticks: { show: false } };
  const steps = [...(chart.daily ? [] : [hour, 3 * hour, 6 * hour, 12 * hour]), day, 2 * day, 7 * day, 30 * day, 90 * day, 365 * day];
  return [
    { ...shared, size: 26, space: 64, incrs: steps, grid: { show: false },
      values: (_, ticks, __, ___, step) => ticks.map((t) => (step >= day || clock(t) === "00:00" ? date(t) : clock(t))) },
    { ...shared, space: 36, grid: { stroke: colour("chart-grid"), width: 1 }, values: (_, ticks) => ticks.map(number),
      size: (_, labels) => 14 + 7 * Math.max(3, ...(labels ?? []).map((label) => label.length)),
      ...(chart.bars && { incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 1e4, 1e5] }) },
  ];
}

// The scale has room for a typical interval, not for every one: a thin bucket's would flatten the rest.
function valueRange(chart) {
  const seen = [chart.value, chart.expected_low, chart.expected_high, chart.thresholds.map((t) => t.value)].flat().filter((v) => v != null);
  const low = Math.min(...seen), high = Math.max(...seen);
  if (chart.bars) return [0, Math.max(2, high)];
  if (seen.length === 0) return [0, 1];
  const widths = chart.low.flatMap((end, i) => (end == null ? [] : [chart.high[i] - end])).sort((a, b) => a - b);
  const margin = Math.max((high - low) * 0.15, (widths[widths.length >> 1] ?? 0) * 0.6) || Math.abs(high) * 0.15 || 1;
  return [Math.max(low - margin, (chart.min ?? -Infinity) - margin / 6), Math.min(high + margin, (chart.max ?? Infinity) + margin / 6)];
}

function stroke(plot, name, dash, [x1, y1], [x2, y2], width = 1.25) {
  const { ctx } = plot;
  ctx.strokeStyle = colour(name)();
  ctx.lineWidth = width * devicePixelRatio;
  ctx.setLineDash(dash.map((length) => length * devicePixelRatio));
  ctx.beginPath();
  ctx.moveTo(x1, y1);
  ctx.lineTo(x2, y2);
  ctx.stroke();
}

function drawMarks(plot, chart) {
  const { ctx, bbox: { left, top, width, height } } = plot;
  const x = (seconds) => Math.min(left + width, Math.max(left, plot.valToPos(seconds, "x", true)));
  ctx.save();
  for (const { from, to } of chart.alerts) {
    const start = x(from - chart.step / 2), end = x(to - chart.step / 2);
    ctx.fillStyle = colour("chart-alert")();
    ctx.fillRect(start, top, end - start, height);
    stroke(plot, "bad", [], [start, top], [end, top], 2);
  }
  for (const at of chart.versions) stroke(plot, "muted", [2, 3], [x(at - chart.step / 2), top], [x(at - chart.step / 2), top + height], 1.5);
  for (const { value } of chart.thresholds) {
    const y = plot.valToPos(value, "y", true);
    stroke(plot, "warn", [5, 4], [left, y], [left + width, y]);
  }
  ctx.restore();
}

function describe(chart, i) {
  const number = numberFormat(chart);
  const when = timeFormat(chart, { weekday: "short", month: "short", day: "numeric", ...(!chart.daily && { hour: "2-digit", minute: "2-digit", timeZoneName: "short" }) });
  const between = (name, low, high) => low[i] != null && high[i] != null && `${name}: ${number(low[i])} to ${number(high[i])}`;
  return [
    when(chart.start[i]),
    `${chart.name}: ${chart.value[i] == null ? "no scores" : number(chart.value[i])}`,
    between("95% interval", chart.low, chart.high),
    between("Expected", chart.expected_low, chart.expected_high),
    chart.scored[i] > 0 && `${chart.scored[i].toLocaleString("en-US")} scored`,
    chart.alerts.some(({ from, to }) => from < chart.end[i] && chart.start[i] < to) && "Alerting",
    chart.versions.includes(chart.start[i]) && "A new version starts here",
  ].filter(Boolean).join("\n");
}

function go(link, from, to) {
  const url = new URL(link, location.href);
  url.searchParams.delete("range");
  for (const [key, seconds] of Object.entries({ from, to })) url.searchParams.set(key, new Date(seconds * 1000).toISOString().replace(".000", ""));
  location.assign(url);
}

function series(chart) {
  const edge = { stroke: "transparent", points: { show: false } };
  const expected = { ...edge, stroke: colour("chart-expected-edge"), dash: [2, 3] };
  const known = chart.value.map((value, i) => (value == null ? -1 : i)).filter((i) => i >= 0);
  // A value with no neighbour has no line, and would not be seen without a dot.
  const dotted = known.length <= 40 ? known : known.filter((i) => chart.value[i - 1] == null && chart.value[i + 1] == null);
  const value = chart.bars
    ? { fill: colour("accent"), width: 0, paths: uPlot.paths.bars({ size: [0.7, 28], radius: 0.15 }), points: { show: false } }
    : { stroke: colour("accent"), width: 1.75, points: { show: false, filter: () => dotted, size: 5, fill: colour("accent") } };
  return [{}, expected, { ...expected }, edge, { ...edge }, value];
}

function draw(figure) {
  const chart = JSON.parse(figure.dataset.chart);
  const holder = figure.querySelector(".plot"), tip = figure.querySelector(".tip");
  const size = () => ({ width: holder.clientWidth, height: holder.clientHeight });
  const open = (i) => i != null && go(chart.link, chart.start[i], chart.end[i]);
  let zoomed = false;
  const plot = new uPlot({
    ...size(), padding: [8, 14, 0, 0], legend: { show: false }, axes: axes(chart), series: series(chart),
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), chart.zone),
    scales: { x: { range: [chart.from - chart.step / 2, chart.to - chart.step / 2] }, y: { range: valueRange(chart) } },
    bands: [{ series: [2, 1], fill: colour("chart-expected") }, { series: [4, 3], fill: colour("chart-interval") }],
    cursor: { y: false, drag: { setScale: false, dist: 8 }, points: { size: (_, index) => (index === 5 && !chart.bars ? 8 : 0), width: 0 } },
    hooks: {
      drawAxes: [(plot) => drawMarks(plot, chart)],
      setCursor: [({ cursor: { idx, left }, over }) => {
        tip.textContent = idx == null ? "" : describe(chart, idx);
        const x = over.offsetLeft + left;
        tip.style.left = `${Math.max(0, x > holder.clientWidth / 2 ? x - tip.offsetWidth - 14 : x + 14)}px`;
      }],
      setSelect: [(plot) => {
        const { left, width } = plot.select;
        zoomed = width > 0;
        if (zoomed) go(location.pathname.startsWith("/alerts/") ? chart.link : location.href, chart.start[plot.posToIdx(left)], chart.end[plot.posToIdx(left + width)]);
      }],
    },
  }, [chart.start, chart.expected_low, chart.expected_high, chart.low, chart.high, chart.value], holder);

  plot.over.addEventListener("click", () => zoomed || open(plot.cursor.idx));
  addEventListener("pageshow", () => (zoomed = false));
  const last = chart.start.length - 1;
  let focused = last;
  const point = (i) => {
    focused = Math.min(last, Math.max(0, i));
    plot.setCursor({ left: plot.valToPos(chart.start[focused], "x"), top: 10 });
  };
  holder.addEventListener("focus", () => holder.matches(":focus-visible") && point(focused));
  holder.addEventListener("blur", () => holder.matches(":hover") || plot.setCursor({ left: -10, top: -10 }));
  holder.addEventListener("keydown", (event) => {
    const next = { ArrowLeft: focused - 1, ArrowRight: focused + 1, PageUp: focused - 24, PageDown: focused + 24, Home: 0, End: last }[event.key];
    if (event.key === "Enter") open(focused);
    if (next === undefined) return;
    event.preventDefault();
    point(next);
  });
  new ResizeObserver(() => plot.setSize(size())).observe(holder);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw());
}

await document.fonts.load(font);
document.querySelectorAll("[data-chart]").forEach(draw);
