"""Each host's names for events and edit tools, and the answers that it understands."""

import os
import re
from typing import Any, Literal, NamedTuple

Data = dict[str, Any]
# `news` is any point in a turn at which the model can be told something.
Moment = Literal["start", "news", "edit", "stop", "end"]

_PATH_KEYS = ("file_path", "filePath", "notebook_path", "path", "target_notebook")
_PATCH_KEYS = ("command", "patchText")
_PATCHED_FILE = r"(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$"


class Dialect(NamedTuple):
    events: dict[str, Moment]
    edit_tools: tuple[str, ...]
    # The variable in which the host names its project. An event's `cwd` follows the model's `cd`.
    project_variable: str = ""


DIALECTS = {
    "claude-code": Dialect(
        {
            "SessionStart": "start",
            "UserPromptSubmit": "news",
            "PreToolUse": "edit",
            "PostToolUse": "news",
            "PostToolUseFailure": "news",
            "Stop": "stop",
        },
        ("Edit", "Write", "MultiEdit", "NotebookEdit"),
        "CLAUDE_PROJECT_DIR",
    ),
    "codex": Dialect(
        {
            "SessionStart": "start",
            "UserPromptSubmit": "news",
            "PreToolUse": "edit",
            "PostToolUse": "news",
            "Stop": "stop",
            "SessionEnd": "end",
        },
        ("apply_patch",),
    ),
    "cursor": Dialect(
        {"sessionStart": "start", "preToolUse": "edit", "postToolUse": "news", "stop": "stop"},
        ("Write", "StrReplace", "Delete", "EditNotebook"),
        "CURSOR_PROJECT_DIR",
    ),
    "gemini": Dialect(
        {
            "SessionStart": "start",
            "BeforeAgent": "news",
            "BeforeTool": "edit",
            "AfterTool": "news",
            "AfterAgent": "stop",
        },
        ("write_file", "replace"),
        "GEMINI_PROJECT_DIR",
    ),
    # The events are those of opencode.js.
    "opencode": Dialect(
        {"start": "start", "edit": "edit", "news": "news"},
        ("edit", "write", "multiedit", "patch", "apply_patch"),
    ),
}


def edited_paths(host: str, event: Data, folder: str) -> list[str]:
    arguments = event.get("tool_input")
    if event.get("tool_name") not in DIALECTS[host].edit_tools or not isinstance(arguments, dict):
        return []
    paths = [arguments[key] for key in _PATH_KEYS if arguments.get(key)]
    for key in _PATCH_KEYS:
        paths += [path.strip() for path in re.findall(_PATCHED_FILE, arguments.get(key, ""))]
    return [os.path.join(folder, os.path.expanduser(path)) for path in paths]


def may_go_on(event: Data) -> bool:
    """Not twice in a row, and not after a person or an error ended the turn."""
    repeated = event.get("stop_hook_active") or event.get("loop_count")
    return not repeated and event.get("status", "completed") == "completed"


def answer(host: str, event: Data, text: str) -> Data:
    """Tells the model `text`. Before an edit that refuses it, and before a stop it goes on."""
    name = event.get("hook_event_name", "")
    moment = DIALECTS[host].events.get(name)
    if host == "cursor" and moment == "edit":
        # Cursor takes an answer without a permission for a refusal.
        refusal = {"permission": "deny", "user_message": text, "agent_message": text}
        return refusal if text else {"permission": "allow"}
    if not text:
        return {}
    if host == "cursor":
        return {"followup_message" if moment == "stop" else "additional_context": text}
    if host == "opencode":
        return {"text": text}
    if moment == "stop":
        return {"decision": "block", "reason": text}
    if moment != "edit":
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}
    if host == "gemini":
        return {"decision": "deny", "reason": text}
    refusal = {"permissionDecision": "deny", "permissionDecisionReason": text}
    return {"hookSpecificOutput": {"hookEventName": name} | refusal}
