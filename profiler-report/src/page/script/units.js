// Numbers as people read them: three digits and a decimal prefix. What was not measured stays null.

const measured = (format) => (value) => (value == null ? null : format(value));
const threeDigits = (value) => value.toFixed(Math.abs(value) < 9.995 ? 2 : Math.abs(value) < 99.95 ? 1 : 0);

function prefixed(value, space, unit) {
  if (Math.abs(value) < 999.5 && Number.isInteger(value)) return `${value}${space}${unit}`;
  let scaled = value;
  for (const prefix of ["", ..."kMGTPE"]) {
    if (Math.abs(scaled) < 999.5) return `${threeDigits(scaled)}${space}${prefix}${unit}`;
    scaled /= 1000;
  }
  return `${value.toExponential(1)}${space}${unit}`;
}

const TIME_UNITS = Object.entries({ µs: 1e3, ms: 1e6, s: 1e9, min: 60e9, h: 3600e9 });

const time = measured((ns) => {
  if (ns < 999.5) return `${Math.round(ns)} ns`;
  const [unit, size] = TIME_UNITS.find(([, size]) => ns / size < 999.5) ?? TIME_UNITS.at(-1);
  return `${threeDigits(ns / size)} ${unit}`;
});

const amount = measured((value) => prefixed(value, "", ""));
const bytes = measured((value) => prefixed(value, " ", "B"));
const signedBytes = measured((value) => (value > 0 ? "+" : "") + bytes(value));
const flopRate = measured((value) => prefixed(value, " ", "FLOP/s"));
const byteRate = measured((value) => prefixed(value, " ", "B/s"));
const watts = measured((value) => prefixed(value, " ", "W"));
const exact = measured(new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format);
const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;
const shape = (dimensions) => dimensions.join("×") || "scalar";
const place = measured((source) => `${source.file}:${source.line}`);

// Only nothing rounds to 0%, and only everything to 100%.
const percent = measured((share) => {
  const value = 100 * share;
  if (value === 0) return "0%";
  if (value < 0.095) return "<0.1%";
  if (value < 9.95) return `${value.toFixed(1)}%`;
  if (value >= 99 && value < 99.95) return "99%";
  return value < 999.5 ? `${value.toFixed(0)}%` : `${amount(share)}×`;
});

// A number whose unit is unknown.
const number = measured((value) => {
  const size = Math.abs(value);
  if (size < 1e12 && (Number.isInteger(size) || size >= 1000)) return exact(value);
  return size >= 1e-3 && size < 1000 ? value.toPrecision(3) : value.toExponential(2);
});

const ratio = (part, whole) => (part == null || !(whole > 0) ? null : part / whole);
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const highest = (values) => values.reduce((most, value) => Math.max(most, value ?? most), -Infinity);
const lowest = (values) => values.reduce((least, value) => Math.min(least, value ?? least), Infinity);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const largestFirst = (items, value) => items.toSorted((a, b) => value(b) - value(a));
const joined = (parts, separator = " · ") => parts.filter(Boolean).join(separator);

// Marks a figure that what was not counted would raise.
const atLeast = (text, isPartial) => (isPartial && text != null ? `≥${text}` : text);
