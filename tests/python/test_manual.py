"""The generated reference is current, and every link and every page that is named exists."""

import re
import sys
from pathlib import Path

from harness import BIN, ROOT, run


def repository_files(*patterns: str) -> list[Path]:
    listing = run(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns, cwd=ROOT
    )
    return [ROOT / name for name in listing.splitlines() if (ROOT / name).is_file()]


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page: Path) -> set[str]:
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_matches_the_programs_and_the_protos(tmp_path: Path) -> None:
    generator = "client/python/generate_reference.py"
    run(sys.executable, ROOT / generator, "--programs", BIN, "--output", tmp_path / "page.md")
    written = (ROOT / "docs/reference.md").read_text()
    assert (tmp_path / "page.md").read_text() == written, f"it is stale: run python3 {generator}"


def test_the_reference_has_every_flag_of_every_command() -> None:
    page = (ROOT / "docs/reference.md").read_text()
    listed = run(BIN / "linserve", "--help").split("Subcommands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in listed.splitlines()]
    assert len(commands) >= 20
    shared = page.split("\n## Shared flags\n")[1].split("\n## ")[0]
    for command in commands:
        section = re.split(r"\n###? ", page.split(f"\n### {command}\n")[1])[0]
        for flag in re.findall(
            r"^  (--[\w-]+)", run(BIN / "linserve", command, "-h"), re.MULTILINE
        ):
            assert re.search(f"- `{flag}[ `]", section + shared), (command, flag)


def test_every_relative_link_and_anchor_resolves() -> None:
    broken = []
    for page in repository_files("*.md"):
        for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]+))?\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert not broken


def test_every_page_that_a_source_file_names_exists() -> None:
    broken = [
        f"{file.relative_to(ROOT)}: {page}"
        for file in repository_files()
        for page in re.findall(r"(?<![\w/])docs/[\w-]+\.md", file.read_text(errors="replace"))
        if not (ROOT / page).exists()
    ]
    assert not broken
