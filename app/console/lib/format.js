const SPANS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
];
const HEADLINE_LETTERS = 60;
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const WHOLE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const number = (value) => value.toLocaleString("en");
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const moment = (time) => WHOLE.format(new Date(time));
export const words = (constant) => constant.toLowerCase().replaceAll("_", " ");

/** As in `5m ago` and `in 2h`. */
export function relative(time) {
  const date = new Date(time);
  const ahead = (date - Date.now()) / 1000;
  const seconds = Math.abs(ahead);
  if (seconds > 30 * 86_400) {
    const thisYear = date.getFullYear() === new Date().getFullYear();
    return thisYear ? DAY.format(date) : `${DAY.format(date)}, ${date.getFullYear()}`;
  }
  const [unit, length] = SPANS.find(([, length]) => seconds >= length) ?? [];
  if (!unit) return "now";
  const span = `${Math.round(seconds / length)}${unit}`;
  return ahead > 0 ? `in ${span}` : `${span} ago`;
}

export function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 3);
  const value = bytes / 1000 ** power;
  return `${value.toFixed(power && value < 10 ? 1 : 0)} ${["B", "kB", "MB", "GB"][power]}`;
}

const CONTROLS = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const UNSEEN = /[\p{Default_Ignorable_Code_Point}\ufff9-\ufffb]/u;
// Emoji, and the joiners with which some scripts spell, are what they seem. The rest is caught.
const SMUGGLED = new RegExp(
  String.raw`(?=\p{Emoji}[^\0-\x7f])\p{RGI_Emoji}|(?<=[[\p{L}\p{M}]&&[\u0600-\u0dff]])[\u200c\u200d]|(${UNSEEN.source}+)`,
  "gv",
);

/** Tag characters mirror ASCII, and models read them as that. */
function spelt(run) {
  const parts = run.match(/[\u{e0020}-\u{e007e}]+|./gu).map((part) => {
    const points = [...part].map((each) => each.codePointAt(0));
    if (points[0] < 0xe0020 || points[0] > 0xe007e) {
      return `U+${points[0].toString(16).toUpperCase().padStart(4, "0")}`;
    }
    return `hidden: ${points.map((point) => String.fromCharCode(point - 0xe0000)).join("")}`;
  });
  return `[${parts.join(" ")}]`;
}

/** Shows what has no glyph, and the controls that would reorder text. */
export function visible(text) {
  const plain = text.replace(CONTROLS, "\ufffd");
  if (!UNSEEN.test(plain)) return plain;
  return plain.replace(SMUGGLED, (whole, run) => (run ? spelt(run) : whole));
}

export const oneLine = (text) =>
  visible(text ?? "")
    .replace(/\s+/g, " ")
    .trim();

/** A short piece of Markdown as one line, without those marks that can be nothing else. */
export const gist = (text) =>
  oneLine(
    text
      ?.slice(0, 300)
      .replace(/```\w*|\|( ?:?-+:? ?\|)+|^#{2,6} /gm, "")
      .replace(/`([^`]+)`|(?<=^|\s)\*\*(?=[\p{L}\p{N}])([^*]*[^*\s/])\*\*(?!\w)/gu, "$1$2"),
  );

/** A text's start, for a heading. */
export function headline(text) {
  const letters = [...gist(text)];
  return (
    letters.slice(0, HEADLINE_LETTERS).join("") + (letters.length > HEADLINE_LETTERS ? "…" : "")
  );
}

/** What a `msg admin` command needs to reach this subject's space. */
export const inSpace = ({ space }) => (space === "main" ? "" : ` --space ${space}`);

/** One word of a shell command. */
export const shellWord = (text) =>
  /^[\w@./:=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
