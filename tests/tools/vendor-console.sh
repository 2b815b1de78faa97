#!/usr/bin/env bash
# Rebuilds app/console/vendor/ from npm at the versions below. Users never need to run this.
set -euo pipefail
vendor=$(cd "$(dirname "$0")/../.." && pwd)/app/console/vendor
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# GraphiQL 4 is the last on CodeMirror. Later ones bring Monaco, several times the size.
npm install --prefix . --loglevel=error --no-audit --no-fund --ignore-scripts --save-exact \
    esbuild@0.28.2 preact@11.3.0 htm@3.1.1 markdown-it@15.2.2 diff@10.0.1 lucide@1.91.0 \
    graphql-ws@6.5.0 graphiql@4.1.2 graphql@16.11.0 react@19.3.1 react-dom@19.3.1 \
    @noble/hashes@2.5.1

cat >preact.js <<'JS'
import htm from "htm";
import { h } from "preact";
export { Component, Fragment, h, render } from "preact";
export { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
export const html = htm.bind(h);
JS
echo 'export { default } from "markdown-it";' >markdown-it.js
echo 'export { applyPatch, structuredPatch } from "diff";' >diff.js
# The browser's own SHA-256 takes no stream, and is missing without TLS.
echo 'export { sha256 } from "@noble/hashes/sha2.js";' >sha256.js
echo 'export { createClient } from "graphql-ws";' >graphql-ws.js
cat >icons.js <<'JS'
export {
  Activity, ArrowLeft, Bell, BellOff, Braces, Brain, Check, CheckCheck, ChevronDown, ChevronRight,
  Circle, Copy, Download, Eye, EyeOff, File, Folder, HardDrive, Hash, Inbox, KeyRound, Keyboard,
  Lock, LogOut, Mail, Menu, Paperclip, Pause, Play, Plug, Plus, Reply, RotateCcw, Search,
  SquareKanban, SquarePen, SunMoon, Trash2, TriangleAlert, Users, UsersRound, Webhook, X,
} from "lucide";
JS
cat >graphiql.js <<'JS'
import "graphiql/style.css";
export { createGraphiQLFetcher } from "@graphiql/toolkit";
export { GraphiQL } from "graphiql";
export { createElement } from "react";
export { createRoot } from "react-dom/client";
JS

rm -rf "$vendor"
node_modules/.bin/esbuild ./*.js --bundle --format=esm --minify --legal-comments=none \
    --define:process.env.NODE_ENV='"production"' --log-level=warning \
    --outdir="$vendor" --metafile=bundled.json

node --input-type=module - >"$vendor/LICENSES.txt" <<'JS'
import fs from "node:fs";

const { outputs } = JSON.parse(fs.readFileSync("bundled.json"));
const inputs = Object.values(outputs).flatMap((output) => Object.keys(output.inputs));
const folders = inputs.flatMap((path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []);
for (const folder of [...new Set(folders)].sort()) {
  const { name, version, license } = JSON.parse(fs.readFileSync(`${folder}/package.json`));
  const file = fs.readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  const text = file ? fs.readFileSync(`${folder}/${file}`, "utf8").trim() : "";
  console.log(`==== ${name} ${version} (${license}) ====\n\n${text}\n`);
}
JS
