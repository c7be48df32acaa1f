"""Stands in for `gh`, as far as the workflow uses it. Its state is in the directory FAKE_GITHUB."""

import argparse
import json
import os
import re
import shutil
import sys
from pathlib import Path
from urllib.parse import parse_qs

HOME = Path(os.environ["FAKE_GITHUB"])
STATE = json.loads((HOME / "state.json").read_text())
PAGE = 2


def require(scope, *levels):
    """The token is its job's permissions."""
    if json.loads(os.environ.get("GH_TOKEN", "{}")).get(scope) not in levels:
        sys.exit("gh: Resource not accessible by integration (HTTP 403)")


def pages(items, paginate):
    whole = [items[start : start + PAGE] for start in range(0, len(items), PAGE)] or [[]]
    return whole if paginate else whole[:1]


def api(options):
    path, _, query = options.words[1].removeprefix(f"repos/{os.environ['GH_REPO']}/").partition("?")
    request = f"{options.method} {path}"
    if request == "GET actions/artifacts":
        require("actions", "read", "write")
        named = [artifact for artifact in STATE["artifacts"] if [artifact["name"]] == parse_qs(query)["name"]]
        for page in pages(named, options.paginate):
            print(json.dumps({"total_count": len(named), "artifacts": page}), end="")
    elif found := re.fullmatch(r"GET issues/(\d+)/comments", request):
        require("pull-requests", "read", "write")
        for page in pages([c for c in STATE["comments"] if c["issue"] == int(found[1])], options.paginate):
            print(json.dumps(page), end="")
    elif found := re.fullmatch(r"POST issues/(\d+)/comments|PATCH issues/comments/(\d+)", request):
        require("pull-requests", "write")
        body = json.loads(Path(options.input).read_text())["body"]
        if len(body) > 65_536:
            sys.exit("gh: Body is too long (HTTP 422)")
        if found[1]:
            user = {"login": "github-actions[bot]"}
            new = {"id": len(STATE["comments"]), "issue": int(found[1]), "user": user, "body": body}
            STATE["comments"].append(new)
        else:
            STATE["comments"][int(found[2])]["body"] = body
        (HOME / "state.json").write_text(json.dumps(STATE))
    else:
        sys.exit(f"gh: Not Found (HTTP 404): {request}")


def download(options):
    require("actions", "read", "write")
    if not (source := HOME / "artifacts" / options.words[2] / options.name).is_dir():
        sys.exit("no valid artifacts found to download")
    shutil.copytree(source, options.dir, dirs_exist_ok=True)


parser = argparse.ArgumentParser()
parser.add_argument("words", nargs="+")
for flag in ("--paginate", "--silent"):
    parser.add_argument(flag, action="store_true")
parser.add_argument("--method", default="GET")
for name in ("--input", "--name", "--dir"):
    parser.add_argument(name)
given = parser.parse_intermixed_args()
if given.words[0] == "api":
    api(given)
elif given.words[:2] == ["run", "download"]:
    download(given)
else:
    sys.exit(f"unknown command {given.words}")
