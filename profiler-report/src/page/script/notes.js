// Why figures are missing, and what belongs to no other section.

function notesSection() {
  const { notes, never_ran, metrics, system } = data;
  const gaps = [system, ...system.gpus].flatMap((part) => part.unmeasured.map(gapText));
  const texts = [...notes.map((note) => note.message), ...gaps];
  const idle = never_ran.map(({ name, source }) => [name, place(source)]);
  const cards = [
    texts.length &&
      card(
        "Limits of this profile",
        null,
        el(
          "ul.notes",
          texts.map((text) => el("li", prose(text))),
        ),
      ),
    metrics.length && card("Metrics", "Recorded outside every row", metricTable(metrics)),
    idle.length && card("Annotated but never ran", null, el("div.long", smallTable(null, idle))),
  ].filter(Boolean);
  return cards.length ? el("div.cards", cards) : null;
}
