// What pages do beyond links and forms. Text goes in through textContent alone.

// A key presses the control that names it, unless the person is typing.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  control.focus();
  control.click();
});

// A second press would label, run or pay twice.
for (const form of document.querySelectorAll("form[method=post]")) {
  form.addEventListener("submit", (event) => {
    if (form.ariaBusy) return event.preventDefault();
    form.ariaBusy = "true";
    const busy = event.submitter?.dataset.busy;
    if (busy) event.submitter.textContent = busy;
  });
  addEventListener("pageshow", () => (form.ariaBusy = null));
}

// One monitor's evaluator and segment mean nothing in another.
document.querySelector("select[name=monitor]")?.addEventListener("change", ({ target: { form } }) => {
  form.evaluator.value = form.segment.value = "";
});

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const source = document.getElementById(button.dataset.copy);
    getSelection().selectAllChildren(source);
    // Browsers keep the clipboard from pages served over plain HTTP; the selection is then what helps.
    const copied = await navigator.clipboard?.writeText(source.textContent).then(() => true, () => false);
    button.textContent = copied ? "Copied" : "Selected: press Ctrl+C";
  });
}

// The only request that a page repeats. It is answered from the server's memory, and ends with the run.
const running = document.querySelector("[data-progress]");
while (running) {
  await new Promise((wake) => setTimeout(wake, 400));
  const response = await fetch(running.dataset.progress).catch(() => null);
  if (!response?.ok) {
    running.querySelector("span").textContent = "Lost touch with the server. Reload the page to see how the run ended.";
    break;
  }
  const progress = await response.json();
  if (!progress.running) {
    location.reload();
    break;
  }
  running.querySelector("span").textContent = progress.summary;
  const [value, max] = progress.units_done > 0 ? [progress.units_done, progress.units] : [progress.buckets_done, progress.buckets];
  if (value > 0) Object.assign(running.querySelector("progress"), { max, value });
}
