// The API's errors speak to programs. These are the same errors for a person.
const UNANSWERED = "The server did not answer. Check that it runs, and try again.";
const BUSY = "The server cannot do this just now. Try again in a moment.";
const MOVED_ON = "This list has changed too much to go on from here. Try again.";
const TASK_MOVED_ON = "The task has changed since you saw it, so nothing was done.";
const WORDS = {
  ALREADY_ANSWERED: "Someone has answered this question already, so nothing was sent.",
  CLAIM_LAPSED: TASK_MOVED_ON,
  CREDENTIAL_CEILING: "The credential that you signed in with does not allow this.",
  CURSOR_EXPIRED: MOVED_ON,
  CURSOR_SCOPE_CHANGED: MOVED_ON,
  DEPENDENCY_UNAVAILABLE: BUSY,
  IDEMPOTENCY_CONFLICT:
    "Your earlier try went through after all, without the changes that you have made since. " +
    "Nothing was sent now. Send again to send this version as well.",
  INVALID_TRANSITION: TASK_MOVED_ON,
  ITEM_CONFLICT: "The file had been changed meanwhile, so nothing was saved. Your text is kept.",
  QUESTION_EXPIRED: "This question has expired, so nothing was sent. You can still write a reply.",
  REQUEST_TOO_LARGE: "This is too long to send. Shorten it, or attach it as a file.",
  RESERVATION_ENDED: BUSY,
  RESOURCE_ARCHIVED: "This is archived, so nothing can be added to it.",
  REVISION_CONFLICT: "Someone else keeps changing this, so nothing was done. Try again.",
  SERVER_BUSY: BUSY,
  STORAGE_CAPACITY_EXCEEDED: "The server's disk is full. Try again once it has room.",
  TOKEN_DELIVERY_UNAVAILABLE:
    "Your earlier try went through, but its code was lost with the answer and cannot be shown " +
    "again. Try again to make a new one.",
};
const LABELS = {
  body: "The text",
  to: "“To”",
  terms: "The search",
  dailyWrites: "The budget",
  mailSeconds: "The time in seconds",
  historySeconds: "The time in seconds",
  replyTo: "The message answered",
};
const PHRASES = [
  [
    /is not valid: (?:String|List|Value) should have at most (\d+) (\w+)[^.]*/,
    "can have at most $1 $2",
  ],
  [/is not valid: (?:String|List|Value) should have at least 1 [^.]*/, "cannot be empty"],
  [/is not valid: String should match pattern .*/, "has characters that are not allowed."],
  [/is not valid: (?:Input|String|List|Value) should/, "should"],
];

/** `input.to.0` is the field "To". */
function label(fieldPath) {
  const name = fieldPath.match(/[a-z]\w*/gi).at(-1);
  return LABELS[name] ?? `The ${name.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`)}`;
}

function reworded(message, fieldPath) {
  const named = fieldPath ? message.replace(`'${fieldPath}'`, label(fieldPath)) : message;
  return PHRASES.reduce((text, [phrase, plain]) => text.replace(phrase, plain), named);
}

/** An error with the API's `code` and `data`. It is `unsure` if a write may have happened. */
export function failure({ message, extensions, ...plain }) {
  const { code, retryable, fieldPath, data } = extensions ?? plain;
  const name = code?.toUpperCase();
  const unsure = !code || retryable || name === "INTERNAL_ERROR";
  const text = code ? (WORDS[name] ?? reworded(message, fieldPath)) : UNANSWERED;
  return Object.assign(new Error(text), { code: name, data, unsure });
}
