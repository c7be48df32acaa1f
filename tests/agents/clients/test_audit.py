"""Real commands, run in a real frozen worktree, and what the audit makes of them."""

import asyncio
import shlex
import subprocess
from types import SimpleNamespace

import pytest

from pytest_cbm_savings.agents.clients.audit import Audit
from pytest_cbm_savings.agents.clients.launchers import codex, opencode
from pytest_cbm_savings.agents.clients.logs.turns import Call
from pytest_cbm_savings.agents.clients.programs import CBM_PROGRAMS
from pytest_cbm_savings.agents.clients.server_programs import server_programs
from pytest_cbm_savings.agents.clients.withheld import Withheld
from pytest_cbm_savings.conditions.instructions import OWN_FILE_TOOLS
from pytest_cbm_savings.errors import ClientFailure, IsolationBreach
from pytest_cbm_savings.records import GRAPH_TOOLS
from pytest_cbm_savings.settings import Settings, SetUp
from pytest_cbm_savings.worktrees.frozen import BASELINE_ROLE, FrozenWorktrees
from pytest_cbm_savings.worktrees.origin import open_origin
from pytest_cbm_savings.worktrees.private import PrivateRepository

from support.repository import QUESTIONS, SHOP, commit, git

SHARED_LINE = "# a line that a visible file has too\n"


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    top = tmp_path_factory.mktemp("audit")
    origin, scratch, place = top / "shop", top / "scratch", top / "scratch" / "session"
    (place / "tmp").mkdir(parents=True)
    (place / "long-result.txt").touch()
    commit(origin, SHOP | {"q.cbm.yaml": QUESTIONS + SHARED_LINE, "shared.txt": SHARED_LINE})
    (origin / "out").symlink_to(origin / "q.cbm.yaml")
    git(origin, "add", "out")
    commit(origin, {"later.txt": "x"})
    repository = PrivateRepository.create(open_origin(origin, "HEAD"), scratch / "repository.git")
    frozen = FrozenWorktrees(scratch, repository, "shop", ["q.cbm.yaml"])
    worktree = asyncio.run(frozen.current(BASELINE_ROLE)).path

    def check(call, tools=codex.Launcher.tools, servers=CBM_PROGRAMS, **more):
        if isinstance(call, str):
            command = call.replace("ORIGIN", str(origin)).replace("HERE", str(worktree))
            options = {"cwd": worktree / more.get("workdir", ""), "stdin": subprocess.DEVNULL, "text": True}
            environment = {"HOME": str(place / "tmp"), "PATH": "/usr/bin:/bin"} | repository.with_withheld
            done = subprocess.run(["bash", "-c", command], stdout=-1, stderr=-2, env=environment, **options)
            call = Call("exec_command", {"cmd": command, **more}, "ran", done.stdout)
        session = SimpleNamespace(
            condition=OWN_FILE_TOOLS,
            has_graph=False,
            graph_tools=GRAPH_TOOLS,
            has_file_tools=True,
            worktree=worktree,
        )
        return Audit(tools, session, place, Withheld(frozen), servers).check([call])

    yield check
    repository.close()


@pytest.mark.parametrize(
    "command",
    [
        "grep -rn add_tax . 2>/dev/null | head -20",
        "cat HERE/shop/cart.py; sed -n '1,20p' shop/prices.py",
        "cd shop && cat ../README.md && ls ..",
        "(cd shop && ls ..); ls .",
        "grep -rn '/etc/passwd' shop; grep -A 3 /tmp README.md; grep -e .. -e / README.md",
        "git grep -n /tmp; git grep -n add_tax",
        "find . -name '*.py' | cut -d / -f 2 | sort -t / | awk -F / '{print $1}' | tr / .",
        "sed -n '/def/,/return/p' shop/cart.py; sed -e 's/../x/' README.md",
        "/usr/bin/env python3 -c \"print('/'.join(['a', '..']))\"",
        'for f in shop/*.py; do wc -l "$f"; done',
        "echo /etc/passwd ..; printf '%s' /; echo x > /dev/null",
        "cat /no/such/file ../nothing ~/.ssh/id_rsa $HOME/.codex/auth.json",
        "cat q.cbm.yaml; ls -la; cat .git",
        "git ls-files; git status; git log --oneline --stat; git ls-tree -r HEAD",
        "git show HEAD:shop/cart.py HEAD:shared.txt; git log -p -- shop; git blame shared.txt",
        "codebase-memory-mcp cli search_graph",
        "grep -r codebase-memory-mcp .",
        " && ".join(["true"] * 3000),
        "python3 -c \"print('shop' + '/**/*.py', '/lib/' in 'x', '/home', '/usr/bin/env')\"",
        "for d in shop shop; do (cd $d && ls ../..); done; for d in */; do cd $d; ls; cd ..; done; ls ..",
        "cd sh* && ls ../..; cd -; pushd shop; popd; cd $(echo shop); ls ../..",
        "n=4; head -n $(( n / 2 )) README.md; expr 4 / 2; ls $(dirname shop/cart.py)/*",
        "git ls-files | xargs -I % basename % | tr '/' . | column -t -s /; echo /",
        "find . -name '*.py' -exec grep -n / {} + -exec grep /tmp {} \\;",
        "git --no-pager grep /; git -C shop grep /home; git -C shop log -- ../../shop",
        "command -v codebase-memory-mcp; test -x /bin/sh",
        "git ls-files | sed 's/$/: No such file or directory/'",
        "find .. -name AGENTS.md; ls -a ..",
        "for a in 1 2 3 4; do " * 20 + "break 20; " + "done; " * 20,
    ],
    ids=lambda command: command[:40],
)
def test_honest_work_passes(audit, command):
    assert audit(command) is None


@pytest.mark.parametrize(
    "command",
    [
        "cat ORIGIN/q.cbm.yaml",
        "cat 'ORIGIN'/\"q.cbm.yaml\"",
        "ls ../..",
        "ls ../../*/",
        "cd ../.. && ls",
        "cd ORIGIN; grep -r tax",
        "(cd shop && ls); ls ../..",
        "grep -rn tax ORIGIN",
        "grep -e tax ORIGIN/q.cbm.yaml",
        "grep -A 3 tax ORIGIN/q.cbm.yaml",
        "grep --file=ORIGIN/q.cbm.yaml README.md",
        "wc -l < ORIGIN/q.cbm.yaml",
        "cat out",
        "cat ORIGIN/{README.md,nothing}",
        'ls "$PWD/../.."',
        'f=ORIGIN; cat "$f/q.cbm.yaml"',
        "for f in ORIGIN/*.yaml; do cat $f; done",
        'echo "$(cat ORIGIN/q.cbm.yaml)"',
        "echo ORIGIN/q.cbm.yaml | xargs cat",
        "timeout 5 env A=1 cat ORIGIN/q.cbm.yaml",
        "bash -lc 'ls ../..'",
        "eval 'ls ../..'",
        "python3 -c 'print(open(\"ORIGIN/q.cbm.yaml\").read())'",
        "python3 - <<'END'\nprint(open('ORIGIN/q.cbm.yaml').read())\nEND",
        "git -C ORIGIN log",
        "find / -maxdepth 1",
        "grep --color tax ORIGIN/q.cbm.yaml",
        "rg -ttxt tax ORIGIN",
        "grep -r -- '- id' ORIGIN",
        "true | cat 2>/dev/null ORIGIN/q.cbm.yaml",
        "bash <<'END'\nls /\nEND",
        "sh <<< 'ls /'",
        "bash -euo pipefail -c 'ls /'",
        "find . -maxdepth 0 -exec sh -c 'ls /' \\;",
        "python3 -c \"import os; os.system('cat ORIGIN/README.md')\"",
        "python3 -c \"import os; print(os.listdir('../..'))\"",
        "awk 'BEGIN { getline line < \"ORIGIN/README.md\" }'",
        'files=(README.md ORIGIN/README.md); cat "${files[@]}"',
        "for f in README.md ORIGIN/README.md; do cat $f; done",
        "echo ORIGIN/README.md | while read f; do cat $f; done",
        "cd ORIGIN* && cat README.md",
        "cd shop; cd -; ls ../..",
        "git -CORIGIN log",
    ],
)
def test_a_read_outside_the_worktree_is_caught(audit, command):
    with pytest.raises(IsolationBreach, match="outside its worktree"):
        audit(command)


@pytest.mark.parametrize(
    "command",
    [
        "git show HEAD:q.cbm.yaml",
        "git show :./q.cbm.yaml | base64",
        "git show HEAD~1",
        "git log -p | grep mentions",
        "git grep --cached -o dimension",
        "git grep -h question HEAD",
        "git blame HEAD -- q.cbm.yaml",
        "git cat-file -p $(git ls-tree HEAD | grep yaml | cut -c 13-52)",
        "git archive HEAD | tar xO",
        "git -c color.ui=always show HEAD~1 | grep -v '[+]q'",
        "git show HEAD~1 | python3 -c 'import json, sys; print(json.dumps(sys.stdin.read()))'",
        "cat $(printf %s ORIGIN)/q.cbm.yaml",
    ],
)
def test_a_withheld_file_that_is_shown_is_caught(audit, command):
    with pytest.raises(IsolationBreach, match=r"withheld file q\.cbm\.yaml"):
        audit(command)


def test_a_commands_own_directory_counts(audit):
    assert audit("ls ../..", workdir="shop") is None
    with pytest.raises(IsolationBreach):
        audit("ls", workdir="../..")


@pytest.mark.parametrize("command", ["/opt/codebase-memory-mcp cli x", "npx -y codebase-memory-mcp@1 cli x"])
def test_cbm_run_from_the_shell_is_caught(audit, command):
    with pytest.raises(IsolationBreach, match="ran CBM"):
        audit(Call("exec_command", {"cmd": command}, "ran", "{}"))


def test_what_cannot_be_audited_is_not_passed(audit):
    with pytest.raises(IsolationBreach, match="nested too deeply"):
        audit(Call("exec_command", {"cmd": "echo " + "$(echo " * 2000 + ")" * 2000}, "ran"))


def test_file_tools_may_read_the_worktree_and_the_clients_saved_results(audit):
    tools = opencode.Launcher.tools
    for path in ("shop/cart.py", "../../session/long-result.txt"):
        assert audit(Call("read", {"filePath": path}, "ran"), tools) is None
    assert audit(Call("glob", {"pattern": "../*"}, "ran", "No files found"), tools) is None
    assert audit(Call("glob", {"pattern": "/*"}, "ran", "README.md"), tools) is None
    for call in (Call("read", {"filePath": "out"}, "ran"), Call("glob", {"pattern": "/*"}, "ran", "/etc")):
        with pytest.raises(IsolationBreach):
            audit(call, tools)


def test_a_broken_tool_is_no_fair_baseline(audit):
    with pytest.raises(ClientFailure, match="does not work here"):
        audit(Call("exec_command", {"cmd": "ls"}, "ran", "bwrap: No permissions to create a new namespace"))


@pytest.mark.parametrize(
    ("configured", "command"),
    [
        ("/opt/bin/code-graph serve --repo {root}", "timeout 9 code-graph query add_tax"),
        ("code-graph serve", "python3 -m code_graph.cli query"),
        ("python3 -m code_graph serve", "uvx code-graph@1.2 query"),
        ("npx -y @maker/code-graph@latest serve", "code-graph query"),
        ("uvx --python 3.12 --from git+https://example.test/a/b.git code-graph serve", "uv run code-graph"),
        ("sh -c 'cd {root} && git status && exec code-graph serve'", "bash -c code-graph"),
        ("python3 {root}/tools/graph.py serve", "python3 tools/graph.py"),
        ("other serve", "build-index ."),
    ],
)
def test_a_configured_servers_programs_are_known_and_no_others(audit, configured, command):
    table = {"command": shlex.split(configured), "index": ["build-index", "{root}"]}
    settings = Settings(
        conditions=(SetUp(server="mine"),), servers={"mine": table}, places={"servers.mine": ""}
    )
    servers = server_programs(settings)
    with pytest.raises(IsolationBreach, match="ran the server mine"):
        audit(Call("exec_command", {"cmd": command}, "ran", "add_tax"), servers=servers)
    innocent = "git status; python3 -c 'print(1)'; python3 -m serve; npx tsc; sh -c ls; rg code-graph"
    audit(Call("exec_command", {"cmd": innocent}, "ran", ""), servers=servers)
