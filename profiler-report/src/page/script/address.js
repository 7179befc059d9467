// What the reader has chosen. It is kept in the address, as in `#layers?pass=backward&layer=Net.head`, so
// that a view can be linked, reloaded and returned to.

// Browsers refuse a page that rewrites its address more than about 100 times in ten seconds.
const WRITES = { atOnce: 40, withinMs: 10_000, laterMs: 400 };

// Each value is a text, or null where the default holds.
const state = Object.create(null);
let addressedSection = "";

function readAddress() {
  const [section, ...query] = location.hash.slice(1).split("?");
  addressedSection = section;
  for (const key in state) state[key] = null;
  for (const [key, value] of new URLSearchParams(query.join("?"))) state[key] = value;
}

function addressOf(section) {
  const query = `${new URLSearchParams(Object.entries(state).filter(([, value]) => value != null))}`;
  return joined([`#${section}`, query], "?");
}

const sectionInSight = () =>
  [...document.querySelectorAll("section")].findLast(
    (node, index) => !index || node.getBoundingClientRect().top < Math.min(220, innerHeight / 3),
  );

// Where the reader is, in a form that outlasts a change in the height of the sections above.
const placeOf = (section) => ({ id: section.id, top: section.getBoundingClientRect().top });

const returnTo = ({ id, top }) => scrollBy(0, document.getElementById(id)?.getBoundingClientRect().top - top);

let [recentWrites, laterWrite] = [0, null];

function writeAddress(method = "replaceState") {
  clearTimeout(laterWrite);
  recentWrites++;
  setTimeout(() => recentWrites--, WRITES.withinMs);
  try {
    history[method](placeOf(sectionInSight()), "", addressOf(addressedSection));
  } catch {
    // In a sandboxed frame the page works without its address.
  }
}

function writeAddressLater() {
  clearTimeout(laterWrite);
  laterWrite = setTimeout(writeAddress, WRITES.laterMs);
}

const followers = new Set();

// Runs `update` after every change of the state, for as long as the node is in the page.
function follow(node, update) {
  followers.add({ node, update });
  return node;
}

// The page's own follower comes first, and those of the sections that it draws anew come after it.
function updateFollowers() {
  for (const follower of [...followers].filter(({ node }) => node === document.body)) follower.update();
  for (const follower of followers) {
    if (!follower.node.isConnected) followers.delete(follower);
    else if (follower.node !== document.body) follower.update();
  }
}

// A choice within the view, which adds nothing to the browser's history. The section in use, or else the
// one being read, keeps its place on the screen.
function change(choices) {
  const inUse = document.activeElement?.closest("section");
  const place = placeOf(inUse ?? sectionInSight());
  Object.assign(state, { finding: null }, choices);
  addressedSection = place.id;
  updateFollowers();
  returnTo(place);
  if (recentWrites < WRITES.atOnce) writeAddress();
  else writeAddressLater();
}

// Follows a link to a section. Back returns to the view before, and to the place on the screen.
function go(section, choices) {
  writeAddress();
  Object.assign(state, { finding: null }, choices);
  addressedSection = section;
  updateFollowers();
  tooltip.hide();
  const node = document.getElementById(section);
  node.scrollIntoView();
  ((choices && node.querySelector(".grid")) ?? node).focus({ preventScroll: true });
  writeAddress("pushState");
}

history.scrollRestoration = "manual";
readAddress();
