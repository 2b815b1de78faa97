"""Answers one event of a host. Whatever goes wrong, the host gets JSON and exit status 0."""

import json
import os
import sys

from restante.app.cli.early import take_options
from restante.app.client.lean import LeanClient
from restante.app.hosts import roster
from restante.app.hosts.hook import dialects, waking
from restante.app.hosts.hook.dialects import DIALECTS, Data
from restante.app.hosts.hook.news import Pending
from restante.app.hosts.hook.server import Server, in_background
from restante.app.hosts.hook.session import Session, forget_old

_REWAKE = 2  # the exit status at which Claude Code starts a turn with standard error


def _config_folder(options: dict[str, str]) -> str:
    if folder := options.get("--config-dir") or os.environ.get("MSG_CONFIG_DIR"):
        os.environ["MSG_CONFIG_DIR"] = os.path.abspath(os.path.expanduser(folder))
        return os.environ["MSG_CONFIG_DIR"]
    from restante.app.client.profiles import config_folder

    return str(config_folder())


class _Hook:
    def __init__(self, host: str, event: Data, options: dict[str, str]) -> None:
        self.host, self.event, self.options = host, event, options
        self.config = _config_folder(options)
        self.folder = event.get("cwd") or os.getcwd()
        top = os.environ.get(DIALECTS[host].project_variable) or self.folder
        self.project, self.agents = roster.nearest(top, host) or (top, [])
        self.name = options.get("--as") or (roster.choose(self.agents) if self.agents else None)
        self.session_id = event.get("conversation_id") or event.get("session_id")

    def _open(self) -> tuple[Server, Session]:
        url, name = self.options.get("--server"), self.name
        client = LeanClient.of_profile(self.config, name, url) if name else None
        if not client:
            if name and not url:  # as for the tools, a shell's MSG_SERVER does not count
                os.environ.pop("MSG_SERVER", None)
            client = LeanClient.resolved(url, name)
        same = [self.host, "--server", client.server, *(["--as", name] if name else [])]
        session = Session(self.config, self.host, self.session_id, client.server, client.subject)
        return Server(client, self.config, same), session

    def _briefing(self, server: Server, session: Session) -> str:
        from restante.app.hosts.hook.briefing import briefing

        session.set("unbriefed", "yes")  # if the server is down, a later hook makes up for it
        text = briefing(server, session)
        session.set("unbriefed", "")
        forget_old(self.config)
        if self.agents and roster.wanted() not in ("", *self.agents):
            text += "\nMSG_AS names no agent that is connected to this project, so it is ignored."
        return text

    def is_foreign(self) -> bool:
        """Cursor runs Claude Code's hooks too, and a work tree may run the main checkout's."""
        borrowed = self.host != "cursor" and "cursor_version" in self.event
        return borrowed or ("--config-dir" in self.options and not self.name)

    def text(self) -> str:
        moment = DIALECTS[self.host].events.get(self.event.get("hook_event_name", ""))
        if moment == "edit":
            from restante.app.hosts.hook.edits import refusal

            paths = dialects.edited_paths(self.host, self.event, self.folder)
            return refusal(self._open()[0], paths, self.project) if paths else ""
        # News that a subagent got would never reach the agent.
        if moment is None or self.event.get("agent_id"):
            return ""
        server, session = self._open()
        if moment == "stop":
            return self._stop(server, session)
        waking.dismiss_waiter(session)
        if moment == "end":
            return ""
        if moment == "start" or session.get("unbriefed"):
            return self._briefing(server, session)
        result = self.event.get("tool_response") or self.event.get("tool_output")
        return Pending(server, session).news(result)

    def _stop(self, server: Server, session: Session) -> str:
        text = ""
        try:
            text = Pending(server, session).news() if dialects.may_go_on(self.event) else ""
        finally:
            if self.host == "codex" and not text:  # it has no hooks that run in the background
                event = {"ticket": waking.new_ticket(session), "host_process": os.getppid()}
                event["session_id"] = self.session_id
                in_background([*server.arguments, "--wake"], json.dumps(event).encode())
        return text

    def wake(self) -> int:
        # `claude -p`, and other hosts that read its hooks, would wait for this one to end.
        if self.host == "claude-code" and os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "1":
            return 0
        server, session = self._open()
        # Not our parent process, which is another if the host has ended in the meantime.
        host_process = int(self.event.get("host_process") or os.environ["CLAUDE_PID"])
        ticket = self.event.get("ticket") or waking.new_ticket(session)
        text = waking.await_news(server, session, ticket, host_process)
        if self.host == "claude-code":
            print(text, file=sys.stderr, flush=True)
            return _REWAKE
        if self.host == "codex":
            if not waking.queue_for_codex(str(self.session_id), text):
                session.set("unbriefed", "yes")  # so the next turn hears of all that is pending
        else:
            print(json.dumps(dialects.answer(self.host, self.event, text)))
        return 0

    def probe(self) -> None:
        self._open()[0].probe()


def serve(host: str, options: dict[str, str], mode: str | None = None) -> int:
    event: Data = {}
    text = ""
    try:
        event = dict(json.loads(sys.stdin.buffer.read() or b"{}"))
        event["hook_event_name"] = str(event.get("hook_event_name"))
        hook = _Hook(host, event, options)
        if mode == "--probe":
            hook.probe()
        elif not hook.is_foreign():
            if mode == "--wake":
                return hook.wake()
            text = hook.text()
    except Exception as error:
        cause = ascii(str(error))[1:-1].rstrip(".")
        print(f"msg: The hook did nothing: {cause}. See `msg doctor`.", file=sys.stderr, flush=True)
    print(json.dumps(dialects.answer(host, event, text)))
    return 0


def run(words: list[str], shared: dict[str, str]) -> int | None:
    options, rest = take_options(words[1:], ("--config-dir", "--server", "--as"))
    if words and words[0] in DIALECTS and rest in ([], ["--wake"], ["--probe"]):
        return serve(words[0], shared | options, *rest)
    return None
