const flame = document.getElementById("flame");
if (flame) {
  const reset = document.getElementById("reset");
  const extent = (frame) => ["--left", "--width"].map((name) => +frame.style.getPropertyValue(name));
  const zoom = (from, span) => {
    flame.style.setProperty("--from", from);
    flame.style.setProperty("--span", span);
    reset.disabled = span === 1;
    for (const frame of flame.children) {
      const [left, width] = extent(frame);
      frame.hidden = Math.min(left + width, from + span) - Math.max(left, from) < 1e-6;
    }
  };
  const describe = (event) => (document.getElementById("detail").textContent = event.target.title);
  flame.addEventListener("click", (event) => (event.target === flame ? zoom(0, 1) : zoom(...extent(event.target))));
  reset.addEventListener("click", () => zoom(0, 1));
  flame.addEventListener("mouseover", describe);
  flame.addEventListener("focusin", describe);
  document.addEventListener("keydown", (event) => event.key === "Escape" && zoom(0, 1));
}
document.getElementById("errors")?.addEventListener("pointerover", ({ target }) => {
  if (target.matches("circle")) document.getElementById("output").textContent = target.textContent;
});
