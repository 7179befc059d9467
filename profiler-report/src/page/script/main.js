// Puts the page together. Sections marked `follows` are drawn again for each phase and pass.

const callsSection = (view) => [
  flameSection(view),
  view === wholeView && data.critical_path?.stages.length > 0 && criticalPath(data.critical_path),
];

const SECTIONS = [
  { id: "summary", title: "Summary", draw: summarySection, follows: true },
  { id: "findings", title: "Findings", draw: findingsSection },
  { id: "flame", title: "Flame graph", draw: callsSection, follows: true },
  { id: "layers", title: "Layers", draw: layersSection, follows: true },
  { id: "operations", title: "Operations", draw: operationsSection, follows: true },
  { id: "roofline", title: "Roofline", draw: rooflineSection, follows: true },
  { id: "latency", title: "Latency", draw: latencySection, follows: true },
  { id: "timelines", title: "Timelines", draw: timelinesSection },
  { id: "gradients", title: "Gradients", draw: gradientsSection },
  { id: "runs", title: "Runs", draw: () => data.merged && ranksSection() },
  { id: "notes", title: "Notes", draw: notesSection },
];

const NO_BACKWARD =
  "No backward pass was recorded. Use #[profile_layer(autograd)], or annotate backward functions.";
const NO_PHASES = "No phase was recorded. Mark one with profiler::phase(name).";

const sections = SECTIONS.map((section) => ({ ...section, content: section.draw(wholeView) }))
  .filter((section) => section.content)
  .map(({ content, ...section }) => ({ ...section, body: el("div.stack", content) }));

// Draws the chosen phase and pass. The section being read keeps its place on the screen.
function redraw() {
  const { phase, pass } = switches.elements;
  const rows = data.phases[phase.value] ?? data.whole;
  const isWhole = rows === data.whole && pass.value === "both";
  const view = isWhole ? wholeView : viewOf(rows, pass.value);
  document.body.classList.toggle("narrowed", !isWhole);
  const { body: anchor } = sectionInSight();
  const before = anchor.getBoundingClientRect().top;
  sections.filter((section) => section.follows).forEach(({ body, draw }) => fill(body, draw(view)));
  scrollBy(0, anchor.getBoundingClientRect().top - before);
}

function showWholeRun() {
  switches.reset();
  redraw();
}

function passSwitch() {
  const hasBackward = wholeView.layers.some((row) => row.backward);
  const choice = (value) => {
    const input = el("input", { type: "radio", name: "pass", value, checked: value === "both" ? "" : null });
    return el("label", input, el("span", value));
  };
  const attributes = hasBackward ? {} : { disabled: "", title: NO_BACKWARD };
  return el("fieldset.segments", { "aria-label": "Pass", ...attributes }, PASS_CHOICES.map(choice));
}

function phaseSwitch() {
  const attributes = data.phases.length ? {} : { disabled: "", title: NO_PHASES };
  const options = data.phases.map(({ phase }, value) => el("option", { value }, phase));
  const whole = el("option", { value: "" }, "All phases");
  return el("select", { name: "phase", "aria-label": "Phase", ...attributes }, whole, options);
}

function toggleTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

const sectionInSight = () =>
  sections.findLast(({ body }) => body.getBoundingClientRect().top < Math.min(200, innerHeight / 3)) ??
  sections[0];

function markSectionInSight() {
  const inSight = sections.indexOf(sectionInSight());
  links.forEach((link, index) => link.setAttribute("aria-current", index === inSight));
}

function searchOnSlash(event) {
  const search = document.querySelector("#layers input[type=search]");
  if (search && !event.target.matches("input[type=search]")) keys({ "/": () => search.focus() })(event);
}

const switches = el("form", { autocomplete: "off", onchange: redraw }, phaseSwitch(), passSwitch());
const links = sections.map(({ id, title }) => el("a", { href: `#${id}` }, title));
const themeButton = el("button.plain.theme", {
  "aria-label": "Switch between light and dark",
  onclick: toggleTheme,
});
const sectionNode = ({ id, title, body, follows }) => {
  const heading = el("h2", title, !follows && el("span.tag", "whole run"));
  return el("section", { id, "aria-label": title }, id !== "summary" && heading, body);
};

document.title = `${printable(runTitle())} · layer-profiler`;
document.body.append(
  el("header.top", el("div", el("span.brand", "layer-profiler"), el("nav", links), switches, themeButton)),
  el("main", sections.map(sectionNode)),
  tooltip.node,
);
addEventListener("scroll", markSectionInSight);
addEventListener("wheel", tooltip.hide, { passive: true });
addEventListener("keydown", searchOnSlash);
markSectionInSight();
