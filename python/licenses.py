"""Prints the licences of the crates that the Python package links, on any platform.

usage: python3 python/licenses.py > python/licenses/THIRD-PARTY.txt
"""

import json
import subprocess
import sys
from pathlib import Path

NOTICES = ("license", "licence", "copying", "copyright", "notice")


def cargo(*arguments: str) -> str:
    folder = Path(__file__).parent
    return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=folder, encoding="utf-8")


def notices(folder: Path, expression: str) -> list[Path]:
    """A crate's licence files. Where it offers MIT as a choice, that one is taken."""
    files = sorted(path for path in folder.iterdir() if path.name.lower().startswith(NOTICES))
    mit = [path for path in files if "mit" in path.name.lower()]
    return mit if mit and " AND " not in expression else files


def main() -> None:
    tree = cargo("tree", "--target=all", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates_by_text: dict[str, dict[str, None]] = {}
    for crate in json.loads(cargo("metadata", "--format-version=1"))["packages"]:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            files = notices(Path(crate["manifest_path"]).parent, crate["license"])
            texts = [path.read_text("utf-8").strip() for path in files]
            for text in texts or [f"It ships no licence file, and states {crate['license']}."]:
                crates_by_text.setdefault(text, {})[crate["name"]] = None
    sections = sorted(
        f"=== {', '.join(names)}\n\n{text}\n" for text, names in crates_by_text.items()
    )
    opening = "sparring's extension links these Rust crates, under these licences.\n"
    sys.stdout.buffer.write("\n".join([opening, *sections]).encode())


if __name__ == "__main__":
    main()
