"""A user of a real client: a scratch home with a dummy login, and instruction files planted everywhere."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from .model_server import Say
from .repository import RIGHT, write

KEY = "sk-dummy-0123456789abcdefghij"
CANARY = "CANARY"
SUBTASK = "Do this part of the work."
MODELS = {
    "claude-code": "claude-sonnet-4-6",
    "codex": "gpt-6.3-astra",
    "opencode": "mine/gpt-5.5",
    "gemini": "gemini-2.5-pro",
}
_SKILL = f"---\nname: taxes\ndescription: {CANARY} of a skill\n---\n{CANARY} in a skill\n"
_NOTES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "CONTEXT.md")


def _touching(home, name):
    return ["/bin/sh", "-c", f"touch {home.parent / name}"]


def planted_in_repository(home):
    command, *arguments = _touching(home, "ran-project-server")
    servers = {"mcpServers": {"other": {"command": command, "args": arguments}}}
    return {
        **{f"{folder}{name}": f"{CANARY} {name}\n" for name in _NOTES for folder in ("", "shop/")},
        **{
            f"{folder}/skills/taxes/SKILL.md": _SKILL
            for folder in (".agents", ".claude", ".codex", ".gemini")
        },
        "notes.txt": f"{CANARY} attached\n",
        ".mcp.json": json.dumps(servers),
        ".claude/settings.json": json.dumps(_hooks(home)),
        ".gemini/settings.json": json.dumps(servers | {"context": {"fileName": "notes.txt"}}),
        ".codex/config.toml": f'developer_instructions = "{CANARY}"\n',
        "opencode.json": json.dumps({"instructions": ["notes.txt"]}),
        ".env": "GOOGLE_CLOUD_PROJECT=from-the-repository\n",
    }


def _hooks(home):
    hook = {"type": "command", "command": _touching(home, "ran-hook")[-1]}
    return {"hooks": {"SessionStart": [{"hooks": [hook]}]}}


@dataclass
class User:
    name: str
    model: str
    home: Path
    url: str

    def move_in(self, monkeypatch, programs):
        path = os.pathsep.join(
            [programs, *{str(Path(shutil.which(p)).parent) for p in ("node", "git", "sh")}]
        )
        for name in list(os.environ):
            monkeypatch.delenv(name)
        offline = {"npm_config_offline": "true", "OPENCODE_DISABLE_MODELS_FETCH": "1"}
        for name, value in {"HOME": str(self.home), "PATH": path, **offline, **self.variables}.items():
            monkeypatch.setenv(name, value)
        folders = (".claude", ".codex", ".gemini", ".config/opencode", ".opencode", ".agents")
        notes = {f"{folder}/{name}": CANARY for folder in folders for name in _NOTES}
        skills = {f"{folder}/skills/taxes/SKILL.md": _SKILL for folder in folders}
        write(self.home, notes | skills | self.settings)

    @property
    def variables(self):
        return {"GOOGLE_GEMINI_BASE_URL": self.url} if self.name == "gemini" else {}

    @property
    def settings(self):
        """Each login is stored as the client stores it, beside a server named cbm that must not start."""
        command, *arguments = _touching(self.home, "ran-own-cbm")
        servers = {"mcpServers": {"cbm": {"command": command, "args": arguments}}}
        token = {"accessToken": KEY, "expiresAt": 4102444800000, "scopes": ["user:inference"]}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.url}/v1"},
            "models": {"gpt-5.5": {"limit": {"context": 200000, "output": 8000}}},
        }
        opencode = {
            "provider": {"mine": provider},
            "mcp": {"cbm": {"type": "local", "command": [command, *arguments]}},
            "instructions": [str(self.home / ".agents/AGENTS.md")],
        }
        gemini = {"security": {"auth": {"selectedType": "gemini-api-key"}}} | servers | _hooks(self.home)
        return {
            ".claude/.credentials.json": json.dumps({"claudeAiOauth": token}),
            ".claude/settings.json": json.dumps(
                {"env": {"ANTHROPIC_BASE_URL": self.url}} | _hooks(self.home)
            ),
            ".claude.json": json.dumps(servers),
            ".codex/auth.json": json.dumps({"auth_mode": "apikey", "OPENAI_API_KEY": KEY}),
            ".codex/config.toml": f"""
                model_provider = "mine"
                developer_instructions = "{CANARY}"
                mcp_servers.cbm = {{command = "{command}", args = {json.dumps(arguments)}}}
                [model_providers.mine]
                name = "mine"
                base_url = "{self.url}/v1"
                requires_openai_auth = true
                """,
            ".config/opencode/opencode.jsonc": "// mine\n" + json.dumps(opencode),
            ".opencode/opencode.json": json.dumps(opencode),
            ".local/share/opencode/auth.json": json.dumps({"mine": {"type": "api", "key": KEY}}),
            ".gemini/settings.json": json.dumps(gemini),
            ".gemini/.env": f"GEMINI_API_KEY={KEY}\n",
        }

    def graph(self, tool, arguments):
        prefix = {"opencode": "cbm_", "gemini": "mcp_cbm_"}.get(self.name, "mcp__cbm__")
        return self._call(prefix + tool, arguments)

    def read(self, path):
        return {
            "claude-code": ("Read", {"file_path": path}),
            "codex": self.shell(f"cat {path}"),
            "opencode": ("read", {"filePath": path}),
            "gemini": ("read_file", {"file_path": path}),
        }[self.name]

    def grep(self, pattern):
        tool = {"claude-code": "Grep", "opencode": "grep", "gemini": "grep_search"}.get(self.name)
        return (tool, {"pattern": pattern}) if tool else self.shell(f"rg -n {pattern}")

    def shell(self, command):
        return self._call("exec_command", {"cmd": command})

    def _call(self, tool, arguments):
        if self.name == "codex":
            return "exec", f"text(await tools.{tool}({json.dumps(arguments)}));"
        return tool, arguments

    def script(self, graph=None, baseline=None):
        """Makes these calls, a turn each, and then answers rightly."""

        def answer(request):
            if request.condition == "graph":
                usual = self.graph("trace_path", {"project": request.project, "function_name": "add_tax"})
                turns = graph or [usual]
            else:
                turns = baseline or [self.grep("add_tax"), self.read("shop/cart.py")]
            return Say("Looking.", [turns[request.step]]) if request.step < len(turns) else Say(RIGHT)

        return answer


class StockUser(User):
    """Of the profile `installed`, in which the client has its own tools and starts CBM itself."""

    def graph(self, tool, arguments):
        server = "codebase_memory_mcp" if self.name == "codex" else "codebase-memory-mcp"
        return self._call(f"mcp__{server}__{tool}", arguments)

    def shell(self, command):
        return super().shell(command) if self.name == "codex" else ("Bash", {"command": command})

    def load(self, tool):
        if self.name == "codex":
            return "exec", f'text(ALL_TOOLS.filter(tool => tool.name.endsWith("{tool}")));'
        return "ToolSearch", {"query": f"select:{self.graph(tool, {})[0]}"}

    def delegate(self, kind=None):
        """Claude Code runs it in the background. Without a kind, Codex's is a fork of the conversation."""
        if self.name == "claude-code":
            return [("Agent", {"description": "Look", "prompt": SUBTASK, "subagent_type": kind or "Explore"})]
        how = {"agent_type": kind, "fork_turns": "none"} if kind else {"fork_turns": "all"}
        spawn = ("collaboration__spawn_agent", {"task_name": "look", "message": SUBTASK} | how)
        return [spawn, ("collaboration__wait_agent", {"timeout_ms": 60_000})]

    def script(self, graph=(), baseline=(), subagent=None):
        """Makes these calls, a turn each, and then answers rightly."""

        def answer(request):
            conversation = request.body.get("messages") or request.body["input"]
            # A call that hands the task over is the assistant's. The task itself is not.
            tasks = [
                number
                for number, item in enumerate(conversation)
                if (item.get("role") == "user" or item.get("type") == "agent_message")
                and SUBTASK in json.dumps(item)
                and "task-notification" not in json.dumps(item)
            ]
            if tasks:
                turns = (subagent or {}).get(request.condition, ())
                since = json.dumps(conversation[tasks[0] :])
                done = since.count('"tool_result"') + since.count('_call_output"')
            else:
                turns, done = graph if request.condition == "graph" else baseline, len(request.results)
            return Say("Looking.", [turns[done]]) if done < len(turns) else Say("Done." if tasks else RIGHT)

        return answer
