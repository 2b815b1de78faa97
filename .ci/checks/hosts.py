"""Takes each real host through one conversation. Run by hosts.sh, which starts the server."""

import json
import os
import pty
import queue
import signal
import subprocess
import sys
import termios
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest import mock

import tomlkit
from scripted_model import Call, ScriptedModel

from restante import Client
from restante.app.client.keys import add_member
from restante.app.hosts.known import HOSTS
from restante.app.hosts.trust import codex_hooks

MSG = str(Path(sys.executable).with_name("msg"))
SCRATCH = Path(sys.argv[1])
SECONDS = 240
SENDERS_TEXT = "Words that only the inbox may show"


class Host:
    """A scratch home, a project, and a model of its own."""

    name = ""

    def __init__(self, stack):
        self.stack, self.model = stack, ScriptedModel()
        self.home, self.project = SCRATCH / f"{self.name}-home", SCRATCH / f"{self.name} project"
        self.home.mkdir()
        subprocess.run(["git", "init", "--quiet", self.project], check=True)
        self.log = stack.enter_context((SCRATCH / f"{self.name}.log").open("a"))
        # The hooks get no MSG_CONFIG_DIR or MSG_SERVER from here. They do get time, as CI is slow.
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "MSG_HOOK_TIMEOUT": "8"}
        self.env["MSG_AS"] = self.name

    def save(self, name, content):
        """Text is added to the file, and JSON replaces it."""
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        with (self.home / name).open("a" if isinstance(content, str) else "w") as file:
            file.write(content if isinstance(content, str) else json.dumps(content))

    def save_in_project(self, content):
        self.save(self.project / HOSTS[self.name].config, content)

    def use_token(self, url, headers):
        entry = {"type": "http", "url": url, "headers": headers}
        self.save_in_project({"mcpServers": {"restante": entry}})

    def msg(self, *words, check=True):
        env = self.env | {"MSG_CONFIG_DIR": os.environ["MSG_CONFIG_DIR"]}
        options = {"env": env, "cwd": self.project, "stdout": subprocess.PIPE, "stderr": self.log}
        return json.loads(subprocess.run([MSG, *words, "--json"], check=check, **options).stdout)

    def doctor(self):
        return next(c for c in self.msg("doctor", check=False)["checks"] if c["name"] == self.name)

    def spawn(self, *command, **streams):
        streams = {"stdin": subprocess.DEVNULL, "stdout": self.log, "stderr": self.log} | streams
        process = subprocess.Popen(
            command, env=self.env, cwd=self.project, start_new_session=True, text=True, **streams
        )

        def end():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

        self.stack.callback(end)
        return process

    def spawn_in_terminal(self, *command):
        screen, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (40, 120))
        self.env["TERM"] = "xterm"
        self.spawn(*command, stdin=terminal, stdout=terminal, stderr=terminal)
        os.close(terminal)

        def drain():
            with suppress(OSError), (SCRATCH / f"{self.name}-screen.log").open("wb", 0) as log:
                while shown := os.read(screen, 65536):
                    log.write(shown)

        threading.Thread(target=drain, daemon=True).start()

    def expect(self, text=""):
        """The model's next request must hold `text`, and nothing that a sender wrote."""
        try:
            request = self.model.requests.get(timeout=SECONDS)
        except queue.Empty:
            sys.exit(f"{self.name} made no request that holds {text!r}.")
        assert text in request, f"{self.name} did not pass on {text!r}"
        assert SENDERS_TEXT not in request
        return request

    def reply(self, reply):
        self.model.replies.put(reply)

    def trust(self):
        """Does what the user is told to. The doctor must complain until then."""

    def write(self, path):
        return Call("Write", {"file_path": str(path), "content": "new\n"})


class ClaudeCode(Host):
    name = "claude-code"

    def start(self):
        self.env |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": "dummy"}
        self.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
        self.env["MCP_TIMEOUT"] = str(SECONDS * 1000)
        return self.spawn("claude", "-p", "Work.", "--allowedTools", "Write,mcp__restante__send")

    def start_attended(self):
        answers = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy"]}}
        answers["projects"] = {str(self.project): {"hasTrustDialogAccepted": True}}
        self.save(".claude.json", answers)
        self.save(".claude/settings.json", {"enabledMcpjsonServers": ["restante"]})
        self.spawn_in_terminal("claude", "Work.")

    def send(self, arguments):
        return Call("mcp__restante__send", arguments)


class Codex(Host):
    name = "codex"

    def trust(self):
        self.save(
            ".codex/config.toml",
            f"""
            model = "gpt-5.5"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            approval_policy = "never"
            sandbox_mode = "danger-full-access"
            features.plugins = false
            notice.model_migrations."gpt-5.5" = "gpt-6-sol"
            [model_providers.scripted]
            name = "scripted"
            base_url = "{self.model.url}"
            wire_api = "responses"
            [projects."{self.project}"]
            trust_level = "trusted"
            """,
        )
        assert "untrusted" in self.doctor()["detail"], self.doctor()
        with mock.patch.dict(os.environ, self.env):
            for hook in codex_hooks(self.project):
                state = f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
                self.save(".codex/config.toml", state)

    def start(self):
        settings = ("required=true", f"startup_timeout_sec={SECONDS}")
        options = [f"-cmcp_servers.restante.{setting}" for setting in settings]
        return self.spawn("codex", "exec", *options, "Work.")

    def use_token(self, url, headers):
        entry = {"url": url, "http_headers": headers}
        self.save_in_project(tomlkit.dumps({"mcp_servers": {"restante": entry}}))

    def start_attended(self):
        self.spawn_in_terminal("codex", "--no-daemon", "Work.")

    def write(self, path):
        return Call(
            "apply_patch", f"*** Begin Patch\n*** Add File: {path.name}\n+new\n*** End Patch"
        )

    def send(self, arguments):
        return Call("send", arguments, "mcp__restante")


class Gemini(Host):
    name = "gemini"

    def trust(self):
        assert "does not trust" in self.doctor()["detail"]
        self.save(".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})

    def start(self):
        settings = {
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        self.save(".gemini/settings.json", settings)
        self.env |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": "dummy"}
        return self.spawn("gemini", "--yolo", "--model", "gemini-2.5-pro", "--prompt", "Work.")

    def write(self, path):
        return super().write(path)._replace(name="write_file")

    def send(self, arguments):
        return Call("mcp_restante_send", arguments)


class OpenCode(Host):
    name = "opencode"

    def start(self):
        options = {"baseURL": self.model.url, "apiKey": "dummy"}
        settings = {"autoupdate": False, "model": "anthropic/claude-sonnet-4-5"}
        settings["provider"] = {"anthropic": {"options": options}}
        self.save(".config/opencode/opencode.json", settings)
        self.env |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
        return self.spawn("opencode", "run", "Work.")

    def start_attended(self):
        self.spawn_in_terminal("opencode", "--prompt", "Work.")

    def use_token(self, url, headers):
        entry = {"type": "remote", "url": url, "headers": headers, "timeout": SECONDS * 1000}
        self.save_in_project({"mcp": {"restante": entry}})

    def write(self, path):
        return Call("write", {"filePath": str(path), "content": "new\n"})

    def send(self, arguments):
        return Call("restante_send", arguments)


def converse(host, peers):
    def mail_from(peer):
        peers[peer].message_send(to=[host.name], body=SENDERS_TEXT, title=SENDERS_TEXT)
        return f"1 message from @{peer}"

    # The host is to be the project's second agent, which MSG_AS picks.
    for agent in ("first", host.name):
        host.msg("connect", host.name, "--agent", agent, "--write")
    host.trust()
    assert host.doctor()["status"] == "ok", host.doctor()
    process = host.start()
    host.expect(f"you are @{host.name}")

    news = mail_from("alice")
    host.reply(host.write(host.project / "free.txt"))
    host.expect(news)
    assert (host.project / "free.txt").read_text() == "new\n"

    host.reply(host.write(host.project / "leased.txt"))
    request = host.expect("leased.txt is leased by @alice")
    assert "New schema" in request and request.count(news) == 1
    assert not (host.project / "leased.txt").exists()

    news = mail_from("bob")
    host.reply(host.send({"to": ["alice"], "body": host.name, "request_id": os.urandom(8).hex()}))
    host.expect(news)
    [item] = peers["alice"].inbox_read(sender=host.name).items
    assert item.message.body == host.name

    news = mail_from("carol")
    host.reply("Done.")
    host.expect(news)
    host.reply("Done.")
    assert process.wait(SECONDS) == 0

    send_with_a_token(host, peers)

    if hasattr(host, "start_attended"):
        host.msg("connect", host.name, "--agent", host.name, "--write")
        host.start_attended()
        host.expect(f"you are @{host.name}")
        host.reply("Done.")
        time.sleep(3)  # so that it is idle
        host.expect(mail_from("dave"))
        host.reply("Done.")


def send_with_a_token(host, peers):
    """Over HTTP, where the host must not take the server's OAuth for a reason to sign in."""
    host.msg("disconnect", host.name)
    token = Client(profile=host.name).identity_token_create().token
    host.use_token(f"{os.environ['MSG_SERVER']}/-/mcp/agent", {"Authorization": f"Bearer {token}"})
    process = host.start()
    host.expect()
    host.reply(host.send({"to": ["bob"], "body": "By token", "request_id": os.urandom(8).hex()}))
    host.expect()
    [item] = peers["bob"].inbox_read(sender=host.name).items
    assert item.message.body == "By token"
    host.reply("Done.")
    assert process.wait(SECONDS) == 0


def main():
    names = ["alice", "bob", "carol", "dave"]
    with Client(profile="owner") as owner:
        peers = {name: Client(profile=add_member(owner, name).name) for name in names}
    peers["alice"].lease_acquire(patterns=["leased.txt"], reason="New schema", seconds=3600)
    for kind in (ClaudeCode, Codex, Gemini, OpenCode):
        if kind.name in (sys.argv[2:] or [kind.name]):
            started = time.monotonic()
            with ExitStack() as stack:
                converse(kind(stack), peers)
            print(f"{kind.name}: ok in {time.monotonic() - started:.0f} s", flush=True)


main()
