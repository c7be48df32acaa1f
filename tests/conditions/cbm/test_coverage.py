from pytest_cbm_savings.conditions.servers.cbm.coverage import LeftOut

from support.repository import git


def test_a_directory_is_named_only_if_none_of_its_source_is_indexed():
    indexed = {"a/in.py", "a/b/c/in.py", "x/README.md"}
    missing = [
        "top.py",
        "a/out.py",
        "a/b/out.py",
        "a/d/1.py",
        "a/d/e/2.py",
        "x/1.py",
        "x/2.py",
        "y/z/only.py",
    ]
    found = LeftOut.of([*missing, "a/in.py", "a/b/c/in.py"], indexed)
    assert found == LeftOut(8, ("a/b/out.py", "a/d/", "a/out.py", "top.py", "x/", "y/z/only.py"))


def test_the_manifest_names_the_source_that_is_on_no_page_of_the_graphs_files(project):
    project.commit(
        {"web/a.js": "", "web/b.js": "", "shop/bad.py": "def (", "secret/c.js": "", "notes.txt": ""}
    )
    project.configure("withhold = ['secret/']")
    paging = project.faulty_cbm("""
        def query_graph(self, project, arguments):
            if "Module" not in arguments["query"]:
                return super().query_graph(project, arguments)
            files = [n.file_path for n in project.graph.nodes if n.label == "Module"]
            at = arguments.get("offset", 0)
            return {"columns": ["f.file_path"], "rows": [[files[at]]], "has_more": at + 1 < len(files)}
        """)
    server = project.run("--cbm-agent=probe", paging).manifest["conditions"][0]["server"]
    assert (server["coverage"]["skipped_files"], server["coverage"]["left_out"]) == (
        3,
        ["shop/bad.py", "web/"],
    )
    assert server["executable_sha256"] is None


def test_what_a_real_cbm_leaves_out(project, real_cbm):
    code = "def f():\n    pass\n"
    ignored = {f"shop/ignored{n:02}.py": "x = 1" for n in range(30)}
    (project.path / "shop/link.py").symlink_to("cart.py")
    git(project.path, "add", "shop/link.py")
    project.commit(
        {"shop/deploy/a.py": code, "shop/deploy/b.py": code, "shop/large.py": code * 1000, **ignored}
        | {".cbmignore": "ignored*\n", "coverage/notes.txt": "", "shop/__init__.py": ""}
    )
    project.configure("cbm-env = { CBM_MAX_FILE_BYTES = 10000 }")
    cbm = project.run(real_cbm, "--cbm-agent=probe").manifest["conditions"][0]["server"]["coverage"]
    assert (cbm["skipped_files"], cbm["left_out"]) == (33, ["shop/deploy/", *ignored, "shop/large.py"])
