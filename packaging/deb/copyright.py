"""Prints the package's copyright file: the notices of everything that is in the binary."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NOTICE_NAME = re.compile(r"licen[cs]e|copying|copyright|notice|unlicense", re.IGNORECASE)
NOT_LINKED = {".github", "benches", "examples", "tests"}
# Debian wants a pointer in place of each text that every system has.
COMMON_TEXTS = {
    "Apache-2.0": r"Apache License\s+Version 2\.0, January 2004.*?(END OF TERMS AND CONDITIONS|additional liability\.\s*\Z)",
    "CC0-1.0": r"(Creative Commons Legal Code\s+)?CC0 1\.0 Universal\s.*",
    "GFDL-1.2": r"GNU Free Documentation License\s+Version 1\.2, November 2002.*",
    "GPL-2": r"GNU GENERAL PUBLIC LICENSE\s+Version 2, June 1991.*",
}
# How to apply the licence, which is no notice until someone fills it in.
BLANK_APPENDIX = r"APPENDIX: How to apply.*?Copyright [\[{]yyyy.*?limitations under the License\."

UNLISTED = """\
The Rust standard library is copyright The Rust Project Developers, under MIT OR Apache-2.0.
SQLite and the IANA time zone database are in the public domain.
The psl crate holds the Public Suffix List, whose source is at https://publicsuffix.org/list/.
That list is under the Mozilla Public License 2.0: see /usr/share/common-licenses/MPL-2.0."""


@dataclass
class Crate:
    label: str
    licence: str
    authors: list[str]
    folder: Path


def main() -> None:
    crates = linked_crates()
    section("Sigilo", read(ROOT / "LICENSE"))
    section("The embedded fonts: Noto Sans, Noto Serif and Noto Sans Mono", read(ROOT / "crates/report/fonts/OFL.txt"))
    credits = read(ROOT / "patterns/words/README.md").split("## Sources\n")[1]
    section("The embedded word lists", credits.replace("[LICENSE](../../LICENSE)", "the first section"))
    section("Other parts", UNLISTED)
    section("The crates that are linked in", "\n".join(f"{crate.label}: {crate.licence}" for crate in crates))

    # Many crates have the same words, laid out differently.
    texts: dict[str, str] = {}
    holders: dict[str, dict[str, None]] = defaultdict(dict)
    for crate in crates:
        for notice in notices(crate):
            words = " ".join(notice.split())
            texts.setdefault(words, notice)
            holders[words][crate.label] = None
    for words, text in texts.items():
        section("\n".join(holders[words]), text)


def linked_crates() -> list[Crate]:
    tree = cargo("tree", "--package=sigilo", "--edges=normal,no-proc-macro", "--prefix=none", "--color=never")
    linked = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    packages = json.loads(cargo("metadata", "--format-version=1", "--filter-platform=host-tuple"))["packages"]
    crates = [
        Crate(f"{one['name']} v{one['version']}", one["license"], one["authors"], Path(one["manifest_path"]).parent)
        for one in packages
        if one["source"]
    ]
    return sorted((crate for crate in crates if crate.label in linked), key=lambda crate: crate.label)


def notices(crate: Crate) -> list[str]:
    found = [
        shortened(read(path))
        for path in sorted(crate.folder.rglob("*"))
        if path.is_file()
        and NOTICE_NAME.match(path.name)
        and NOT_LINKED.isdisjoint(path.relative_to(crate.folder).parts)
    ]
    if found:
        return found
    by = ", ".join(crate.authors) or f"the authors of {crate.label}"
    if re.search(r"\bMIT\b", crate.licence) and "AND" not in crate.licence:
        return [f"By {by}, under the MIT licence, whose terms are in the first section."]
    if crate.licence == "Apache-2.0":
        return [f"By {by}. {pointer(crate.licence)}"]
    sys.exit(f"{crate.label} is under {crate.licence} and has no notice file: add its notice to {__file__}")


def shortened(text: str) -> str:
    for name, pattern in COMMON_TEXTS.items():
        text = re.sub(pattern, pointer(name), text, flags=re.DOTALL)
    return re.sub(BLANK_APPENDIX, "", text, flags=re.DOTALL)


def pointer(name: str) -> str:
    return f"The text of {name} is in /usr/share/common-licenses/{name}."


def section(title: str, text: str) -> None:
    print("=" * 78, title, "-" * 78, text.strip(), "", sep="\n")


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=ROOT, encoding="utf-8")


if __name__ == "__main__":
    main()
