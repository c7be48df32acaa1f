"""The generated parts of the reference."""

import runpy

import pytest

from pytest_cbm_savings.settings import SETTINGS
from pytest_cbm_savings.spec.gates import GATES

from support.project import ROOT

GENERATOR = runpy.run_path(str(ROOT / "docs/generate.py"))
PAGES = {path.name: path.read_text(encoding="utf-8") for path in sorted(ROOT.glob("docs/*.md"))}


def test_no_page_is_stale():
    stale = [name for name, page in PAGES.items() if GENERATOR["up_to_date"](page) != page]
    assert stale == [], "run `make docs`"


@pytest.mark.parametrize("part", GENERATOR["PARTS"])
def test_each_part_stands_once(part):
    manual = "".join(PAGES.values())
    assert (manual.count(f"<!--{part}-->"), manual.count(f"<!--/{part}-->")) == (1, 1)


def test_an_outdated_part_is_written_again():
    page = GENERATOR["up_to_date"]("Before\n<!--run-gates-->\nmin-luck\n<!--/run-gates-->\nAfter")
    assert "min-luck" not in page
    assert "`min-pairs`" in page
    assert page.startswith("Before\n")
    assert page.endswith("\nAfter")


def test_every_setting_and_gate_is_named():
    page = PAGES["settings.md"]
    spellings = {name: (f"`{name}`", f"`--cbm-{name}=", f"`--cbm-{name}`") for name in [*SETTINGS, *GATES]}
    assert [name for name, forms in spellings.items() if not any(form in page for form in forms)] == []
