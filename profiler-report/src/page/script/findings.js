// What analysis found, and the critical path.

const FINDINGS_AT_FIRST = 5;
const FINDING_UNITS = {
  nanoseconds: time,
  bytes,
  share: percent,
  ratio: measured((value) => `${number(value)}×`),
  flops_per_second: flopRate,
};
const inUnit = (value, unit) => (FINDING_UNITS[unit] ?? number)(value);

function findingEffect({ share, recommendation }) {
  const saving = recommendation?.saving;
  if (!saving) return share != null && [el("b", percent(share)), " of the time"];
  const part = saving.share != null && ` (${percent(saving.share)})`;
  return ["saves about ", el("b", inUnit(saving.amount, saving.unit)), part];
}

function advice({ advice, example, priority, effort }) {
  return el(
    "div.advice",
    el("h4", "What to do", el("span", `${priority} priority · ${effort} effort`)),
    el("p", prose(advice)),
    example &&
      el(
        "pre",
        example.split("\n").map((text) => el("div", text || " ")),
      ),
  );
}

function finding(found, index) {
  const { severity, kind, title, message, path, layers, source, evidence, recommendation } = found;
  const figure = ({ label, value, unit }) => el("div", el("dt", label), el("dd", inUnit(value, unit) ?? "–"));
  const beforeLeaving = () => ([state.finding, addressedSection] = [`${index + 1}`, "findings"]);
  const link = path != null && layerLink(path, { paths: layers, beforeLeaving });
  return el(
    "details.finding",
    { open: index === 0 ? "" : null, hidden: index < FINDINGS_AT_FIRST ? null : "" },
    el(
      "summary",
      el(`span.severity.${severity}`, severity),
      el("span.title", prose(title || message), el("span.kind", kind === "io" ? "I/O" : kind)),
      el("span.effect", findingEffect(found)),
    ),
    el(
      "div.body",
      el(
        "div",
        el("p", prose(message)),
        evidence.length > 0 && el("dl.evidence", evidence.map(figure)),
        (link || source) && el("p.where", link, source && el("code", place(source))),
      ),
      recommendation && advice(recommendation),
    ),
  );
}

// Opens the finding that the address names, if it names one.
function returnToFinding() {
  const node = document.querySelectorAll(".finding")[state.finding - 1];
  if (!node) return;
  if (node.hidden) document.querySelector(".findings > .plain").click();
  node.open = true;
  const target = node.querySelector(".link") ?? node.firstChild;
  target.focus({ preventScroll: true });
  const { top, bottom } = target.getBoundingClientRect();
  if (top < document.querySelector(".top").offsetHeight || bottom > innerHeight) node.scrollIntoView();
}

function findingsSection() {
  if (!data.findings.length) {
    if (data.analysed) return el("p.healthy", "Nothing to report: no rule found a problem in this run.");
    return hint("This run was saved without analysis. `profiler::report()` analyses each run that it saves.");
  }
  const findings = data.findings.map(finding);
  const showRest = ({ target }) => {
    findings.forEach((node) => (node.hidden = false));
    findings[FINDINGS_AT_FIRST].firstChild.focus();
    target.remove();
  };
  const more = findings.length - FINDINGS_AT_FIRST;
  return el("div.card.findings", findings, more > 0 && button(`Show ${more} more`, showRest));
}

function criticalPath({ steps, stages, twins }) {
  const each = (ns) => time(ns / (steps || 1));
  const layers = ({ pattern, paths }, outer) => {
    const before = `${outer?.pattern}.`;
    const label = pattern.startsWith(before) ? pattern.slice(before.length) : pattern;
    const repeats = paths.length > (outer?.paths.length ?? 1) && ` ×${exact(paths.length)}`;
    return [layerLink(paths[0], { label, paths }), repeats];
  };
  const link = ({ name, total_ns }, group, outer, estimated) =>
    el("li", group ? layers(group, outer) : el("code", name), el("small", estimated && "≈", each(total_ns)));
  const stage = ({ name, total_ns, share, chain, estimated }, at) =>
    el(
      "div.stage",
      el("span", name),
      el("b", each(total_ns)),
      bar([share, DIRECTIONS.includes(name) ? `var(--${name})` : NEUTRAL]),
      el("span", percent(share)),
      el(
        "ol",
        chain.map((one, index) => link(one, twins[at][index], twins[at][index - 1], estimated)),
      ),
    );
  const caption = `${steps ? "The stages of a mean step" : "The outermost calls"}, each followed down its slowest callee`;
  const estimate =
    "≈ These layers also ran outside the steps or on other threads, so their times are scaled to the stage.";
  const note = stages.some((one) => one.estimated) && el("p.faint.note", estimate);
  return card("Critical path", caption, el("div.stages", stages.map(stage)), note);
}
