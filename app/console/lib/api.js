// The console's only way to the server: its public routes, with a Bearer token.
import { createClient } from "../vendor/graphql-ws.js";
import { failure } from "./failures.js";
import { endSession, token } from "./session.js";

export const ALL = "/-/graphql/all";
const SESSION_OVER = {
  CREDENTIAL_EXPIRED: "Your session has run out.",
  CREDENTIAL_REVOKED: "Your session was revoked.",
  INVALID_TOKEN: "This server no longer knows your session.",
};
const TIMEOUT_MILLISECONDS = 60_000;

export const authorization = () => (token.value ? { Authorization: `Bearer ${token.value}` } : {});

export const socket = (options) =>
  createClient({
    url: location.origin.replace("http", "ws") + ALL,
    connectionParams: authorization,
    retryAttempts: 0,
    ...options,
  });

/** The JSON that the server answers with, or else a thrown `failure`. */
export async function request(method, url, body, headers) {
  const used = token.value;
  const answer = await fetch(url, {
    method,
    headers: { ...headers, ...authorization() },
    body,
    signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS),
  })
    .then((response) => response.json())
    .catch(() => ({ error: {} }));
  const problem = answer.errors?.[0] ?? answer.error;
  if (!problem) return answer.data;
  const error = failure(problem);
  if (error.code in SESSION_OVER) endSession(used, SESSION_OVER[error.code]);
  throw error;
}

const post = (url, query, variables) =>
  request("POST", url, JSON.stringify({ query, variables }), {
    "Content-Type": "application/json",
  });

export const query = (document, variables) => post("/_read/graphql", document, variables);

/** Run the mutation `field`, and give the `selection` of its result. Views use writes.js. */
export async function mutate(field, input, selection, id) {
  const type = `${field[0].toUpperCase()}${field.slice(1)}Input`;
  const document = `mutation ($id: String!, $input: ${type}!) {
    result: ${field}(requestId: $id, input: $input) { ${selection} }
  }`;
  return (await post("/-/graphql", document, { id, input })).result;
}
