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

let drawnView = chosenView();

const sections = SECTIONS.map((section) => ({
  ...section,
  content: section.draw(section.follows ? drawnView : wholeView),
}))
  .filter((section) => section.content)
  .map(({ content, ...section }) => ({ ...section, body: el("div.stack", content) }));

function followPhaseAndPass() {
  const view = chosenView();
  const { phase, pass } = switches.elements;
  phase.value = chosen.rows === data.whole ? "" : data.phases.indexOf(chosen.rows);
  pass.value = chosen.pass;
  document.body.classList.toggle("narrowed", view !== wholeView);
  links.forEach((link, index) => link.setAttribute("href", addressOf(sections[index].id)));
  if (view === drawnView) return;
  drawnView = view;
  tooltip.hide();
  sections.filter((section) => section.follows).forEach(({ body, draw }) => fill(body, draw(view)));
}

function switchPhaseAndPass() {
  const { phase, pass } = switches.elements;
  change({ phase: data.phases[phase.value]?.phase ?? null, pass: pass.value === "both" ? null : pass.value });
}

// Shows what the address names, when the page opens and after Back or Forward.
function arrive() {
  readAddress();
  updateFollowers();
  if (history.state) returnTo(history.state);
  else sections.find(({ id }) => id === addressedSection)?.body.parentNode.scrollIntoView();
  if (addressedSection === "summary" && !history.state) scrollTo(0, 0);
  if (addressedSection === "findings") returnToFinding();
  markSectionInSight();
}

function passSwitch() {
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

let markedSection = null;

function markSectionInSight() {
  markedSection = sectionInSight().id;
  links.forEach((link, index) => link.setAttribute("aria-current", sections[index].id === markedSection));
}

function followScrolling() {
  const before = markedSection;
  markSectionInSight();
  if (markedSection !== before) addressedSection = markedSection;
  writeAddressLater();
}

function sectionLink({ id, title }) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(id);
    markSectionInSight();
  };
  return el("a", { onclick }, title);
}

function searchOnSlash(event) {
  const search = document.querySelector("#layers input[type=search]");
  if (search && !event.target.matches("input[type=search]")) keys({ "/": () => search.focus() })(event);
}

const switches = el(
  "form",
  { autocomplete: "off", onchange: switchPhaseAndPass },
  phaseSwitch(),
  passSwitch(),
);
const links = sections.map(sectionLink);
const themeButton = el("button.plain.theme", {
  "aria-label": "Switch between light and dark",
  onclick: toggleTheme,
});
const sectionNode = ({ id, title, body, follows }) => {
  const heading = el("h2", title, !follows && wholeRunTag());
  return el("section", { id, "aria-label": title, tabindex: -1 }, id !== "summary" && heading, body);
};

document.title = `${printable(runTitle())} · layer-profiler`;
document.body.append(
  el("header.top", el("div", el("span.brand", "layer-profiler"), el("nav", links), switches, themeButton)),
  el("main", sections.map(sectionNode)),
  tooltip.node,
);
follow(document.body, followPhaseAndPass);
addEventListener("popstate", arrive);
addEventListener("scroll", followScrolling);
addEventListener("scroll", tooltip.hideIfLeft, { capture: true });
addEventListener("pointerdown", tooltip.hideIfLeft);
addEventListener("wheel", tooltip.hide, { passive: true });
addEventListener("keydown", searchOnSlash);
arrive();
