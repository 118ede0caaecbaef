// Numbers and lists as people read them.

const DIGITS = 4;

// Whole digits are never dropped. Four of them go without a comma, as a year does.
export function number(value, digits = DIGITS) {
  const size = Math.abs(value);
  if (size && (size < 1e-6 || size >= 1e15)) return String(Number(value.toPrecision(digits)));
  const kept = size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return value.toLocaleString("en", { ...kept, useGrouping: size >= 10_000 });
}

// Writes each of these values with the fewest digits that keep them apart. A short one stays whole.
export function distinctly(values) {
  const numbers = [...new Set(values)].filter((value) => typeof value === "number");
  const write = (value, digits) => {
    if (typeof value !== "number") return plain(value);
    return number(value, Number(value.toPrecision(6)) === value ? 6 : digits);
  };
  let digits = DIGITS;
  while (digits < 17 && new Set(numbers.map((value) => write(value, digits))).size < numbers.length) digits++;
  return (value) => write(value, digits);
}

// Only all is 100%, and only none is 0%.
export function percent(share) {
  if (share > 0 && share < 0.0005) return "under 0.1%";
  if (share < 1 && share >= 0.9995) return "over 99.9%";
  return `${Number((100 * share).toFixed(1))}%`;
}

export const plain = (value) => (value === null ? "missing" : value === "" ? "“”" : String(value));
export const count = (amount, one, many = `${one}s`) => `${amount.toLocaleString("en")} ${amount === 1 ? one : many}`;
export const leaves = (amount) => count(amount, "leaf", "leaves");
export const listed = (words) => new Intl.ListFormat("en-GB").format(words);
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}${text.endsWith(".") ? "" : "."}`;

// A field's text as a request wants it.
export const numeric = (text) => (text === undefined || text === "" ? undefined : Number(text));

// What a label is called: the name that was given to that outcome, or else the label itself.
export const outcome = (label, outcomes = {}) => (Object.hasOwn(outcomes, String(label)) ? outcomes[String(label)] : plain(label));
