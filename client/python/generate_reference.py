"""Writes the generated part of docs/reference.md, from the programs' help and the protos.

Run it after a change to a flag, a call or a warning, once the programs are built. It needs protoc
and Python's protobuf:

    python3 client/python/generate_reference.py [--programs FOLDER] [--output FILE]
"""

import argparse
import re
import subprocess
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from generate import PROTO, spec_options

PAGE = PROTO.parent / "docs/reference.md"
#: The page is written by hand down to this line.
MARKER = "<!-- client/python/generate_reference.py writes the rest of this page. -->\n"
#: A group of flags is listed once, and linked to, where at least this many commands have it.
SHARED_BY = 3
#: A command with more groups of its own than this gets a heading for each.
MAX_UNTITLED_GROUPS = 2


@dataclass(frozen=True)
class Entry:
    """A flag with its value, or a command, as the help lists it."""

    usage: str
    help: str


@dataclass(frozen=True)
class Group:
    title: str
    flags: tuple[Entry, ...]


@dataclass(frozen=True)
class Help:
    summary: str
    usage: str
    groups: list[Group]
    commands: list[str]


def read_entries(lines: list[str]) -> Iterator[Entry]:
    """Entries start at the third column. Their help is in a column of its own, on the same line
    unless the usage reaches into that column."""
    starts = [match.end() for line in lines if (match := re.match(r" *\S.*?  +| {3,}", line))]
    column = max(starts)
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if following.startswith("   "):
            yield Entry(line.strip(), following.strip())
        elif not line.startswith("   "):
            yield Entry(line[:column].strip(), line[column:].strip())


def read_help(*command: str | Path) -> Help:
    # The environment is empty, since LINSERVE_* variables are settings.
    text = subprocess.check_output([*command, "--help"], text=True, env={})
    summary, usage = text.splitlines()[:2]
    sections = re.findall(r"^(\S.*?)(?: \(.*\))?:\n((?:  .*\n)+)", text, re.MULTILINE)
    groups, commands = [], []
    for title, body in sections:
        if title == "Subcommands":
            commands = [line.split()[0] for line in body.splitlines()]
        elif title not in ("Positionals", "Examples"):
            entries = read_entries(body.splitlines())
            groups.append(Group(title, tuple(one for one in entries if one.usage != "-h,--help")))
    return Help(summary, usage.removeprefix("Usage: ").replace(" [OPTIONS]", ""), groups, commands)


def prose(text: str) -> str:
    """Help as Markdown, with a full stop."""
    text = re.sub(r"--[a-z0-9-]+(?: \d)?|LINSERVE_\w+|\S*[*\\]\S*?(?=,?(?: |$))", r"`\g<0>`", text)
    return text.removesuffix(".") + "."


def filled(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, 100, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def bullets(items: Iterable[str]) -> str:
    return "\n".join(filled(f"- {item}", "  ") for item in items)


def flag_list(flags: Iterable[Entry], fields: Mapping[str, str]) -> str:
    items = []
    for flag in flags:
        field = fields.get(flag.usage.split()[0])
        items.append(f"`{flag.usage}`{f' (`{field}`)' if field else ''}: {prose(flag.help)}")
    return bullets(items)


def spec_fields() -> dict[str, str]:
    """For each flag of `train`, the field of the spec or the enum value that declares it."""
    return {f"--{option.flag}": option.path for option in spec_options()}


def commands_part(program: Path) -> Iterator[str]:
    commands = {name: read_help(program, name) for name in read_help(program).commands}
    uses = Counter(group for command in commands.values() for group in command.groups)
    shared = [group for group, count in uses.items() if count >= SHARED_BY]
    universal = [group for group in shared if uses[group] == len(commands)]

    def links(groups: Iterable[Group]) -> str:
        titles = (group.title.lower() for group in groups)
        *others, last = (f"[{title}](#{title.replace(' ', '-')})" for title in titles)
        return f"{', '.join(others)} and {last}" if others else last

    fields = spec_fields()
    yield "## Commands"
    yield filled(f"Every command takes the flags for {links(universal)}.")
    for name, command in commands.items():
        yield f"### {name}"
        yield f"    {command.usage}"
        text = prose(command.summary)
        if others := [one for one in command.groups if one in shared and one not in universal]:
            text += f" It takes the shared flags for {links(others)}."
        yield filled(text)
        own_fields = fields if name == "train" else {}
        own = [group for group in command.groups if group not in shared]
        if len(own) > MAX_UNTITLED_GROUPS:
            for group in own:
                yield f"#### {group.title}"
                yield flag_list(group.flags, own_fields)
        elif own:
            yield flag_list((flag for group in own for flag in group.flags), own_fields)
    yield "## Shared flags"
    for group in shared:
        yield f"### {group.title}"
        yield flag_list(group.flags, fields if group in commands["train"].groups else {})


def setting(flag: Entry) -> Entry:
    """Moves the default from the usage into the help, unless the help describes it. Such defaults
    are the machine's own."""
    usage, _, default = re.sub(r" \(Env:\w+\)", "", flag.usage).partition("=")
    usage = re.sub(r"TEXT:\{(.*)\}", lambda match: match[1].replace(",", "|"), usage)
    if default and "by default" not in flag.help:
        return Entry(usage, f"{flag.help} (default: {default})")
    return Entry(usage, flag.help)


def server_part(program: Path) -> Iterator[str]:
    yield "## linserve-server"
    for group in read_help(program).groups:
        yield f"### {group.title}"
        yield flag_list(map(setting, group.flags), {})


def protos_part() -> Iterator[str]:
    service = (PROTO / "linserve/v1/service.proto").read_text()
    calls = ", ".join(f"`{name}`" for name in re.findall(r"^  rpc (\w+)", service, re.MULTILINE))
    yield "## Calls"
    yield filled(f"[The service's proto](../proto/linserve/v1/service.proto) describes {calls}.")

    warning = (PROTO / "linserve/v1/warning.proto").read_text()
    reasons = re.findall(r"((?:  // .*\n)+)  WARNING_REASON_(\w+) = [1-9]", warning)
    yield "## Warnings"
    yield filled(
        "In the API each reason starts with `WARNING_REASON_`. [The notes on "
        "diagnostics](../core/diagnose/README.md#warnings) give the thresholds and remedies."
    )
    items = (f"`{name}`: {' '.join(text.replace('//', '').split())}" for text, name in reasons)
    yield bullets(sorted(items))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=PROTO.parent / "build/bin")
    parser.add_argument("--output", type=Path, default=PAGE)
    arguments = parser.parse_args()
    written = PAGE.read_text()
    blocks = [
        written[: written.index(MARKER)] + MARKER.strip(),
        *commands_part(arguments.programs / "linserve"),
        *server_part(arguments.programs / "linserve-server"),
        *protos_part(),
    ]
    arguments.output.write_text("\n\n".join(blocks) + "\n")


if __name__ == "__main__":
    main()
