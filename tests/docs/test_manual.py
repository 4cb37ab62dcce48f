"""Follows the manual as a reader would. What becomes of a block of code depends on its language:

python, sh  It runs. A page's blocks run in order, in a folder with the files of examples/sample_data.py.
            A shell block that builds, installs or starts other machines is only parsed.
c, cpp      It is compiled. If it names the source files that it quotes, its lines are looked up there instead.
"""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]

FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
ONLY_PARSED = re.compile(r"\./dev |\bbuild/|\b(cmake|pip|pkg-config|mpirun) ")
QUOTED_FILE = re.compile(r"^// ((?:generators|examples)/\S+\.(?:h|cpp))\b.*\n", re.MULTILINE)
INCLUDE = re.compile(r"^#include .*$", re.MULTILINE)
FOLDERS = "bench|cmake|docs|examples|generators|include|requirements|runtime|src|tests"


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    code: str

    def __str__(self):
        return f"{name(self.page)}:{self.line}"


def name(page):
    return str(page.relative_to(ROOT))


def blocks(pages, *languages):
    return [
        Block(page, text.count("\n", 0, found.start(2)) + 1, found[1], found[2])
        for page, text in ((page, page.read_text()) for page in pages)
        for found in FENCE.finditer(text)
        if found[1] in languages
    ]


def runs(block):
    return block.language == "python" or not ONLY_PARSED.search(block.code)


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link that stays within the project."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    parts = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    subprocess.run([sys.executable, ROOT / "examples/sample_data.py"], cwd=folder, check=True)
    return folder


@pytest.fixture
def follow(samples, tmp_path, monkeypatch):
    """Runs a page, and returns the variables that its Python leaves."""
    monkeypatch.setenv("PATH", str(Path(os.environ["NEARKIT_TOOL"]).resolve().parent), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "samples"))

    def run(page):
        variables = {"__name__": "__main__"}
        for block in filter(runs, blocks([page], "python", "sh")):
            if block.language == "python":
                exec(compile("\n" * (block.line - 1) + block.code, page, "exec"), variables)
            else:
                done = subprocess.run(["bash", "-euo", "pipefail", "-c", block.code], stdin=subprocess.DEVNULL)
                assert done.returncode == 0, f"{block} failed"
        return variables

    return run


FAISS, TABLES = ROOT / "docs/guides/faiss.md", ROOT / "docs/guides/tables.md"
RUNNABLE = {block.page for block in blocks(PAGES, "python", "sh") if runs(block)}


@pytest.mark.parametrize("page", sorted(RUNNABLE - {FAISS, TABLES}), ids=name)
def test_the_examples_run(page, follow):
    follow(page)


def test_the_faiss_index_finds_as_much_as_one_that_faiss_trains(follow):
    page = follow(FAISS)
    ours, theirs = (page["recall"](page[index], 32) for index in ("index", "faiss_trained"))
    assert ours > max(0.6, theirs - 0.02)


def test_duplicates_are_dropped_from_shards_that_memory_does_not_hold(tmp_path):
    def python(code):
        return subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout

    python(f"import runpy; runpy.run_path({str(ROOT / 'examples/sample_data.py')!r})['write_shards'](15)")
    (guide,) = (block.code for block in blocks([ROOT / "docs/guides/neighbors.md"], "python") if "Shards" in block.code)
    peak = "int(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1]) * 1024"
    before = f"import re, nearkit, pandas, pyarrow.compute, pyarrow.parquet\nbefore = {peak}\n"
    growth, size, dropped = map(
        int, python(f"{before}{guide}print({peak} - before, 4 * 96 * len(rows), sum(~keep))").split()
    )
    assert 1490 <= dropped <= 1500  # Two clusters may split a pair.
    assert growth < 100 << 20 < size


def test_the_table_is_annotated_as_shown(follow):
    follow(TABLES)
    given, annotated = blocks([TABLES], "csv")
    assert Path("customers.csv").read_text().startswith(given.code)
    assert Path("clustered.csv").read_text().startswith(annotated.code)


def test_the_other_shell_blocks_parse_and_name_commands_that_dev_has():
    usage = subprocess.run([ROOT / "dev", "help"], capture_output=True, text=True, check=True).stdout
    commands = {"help", *re.findall(r"^  (\w+)", usage, re.MULTILINE)}
    for block in blocks(PAGES, "sh"):
        assert subprocess.run(["bash", "-n", "-c", block.code]).returncode == 0, block
    for page in PAGES:
        assert set(re.findall(r"\./dev ([a-z]+)", page.read_text())) <= commands, name(page)


@pytest.mark.parametrize(
    ("language", "compiler", "flags"),
    [("c", "CC", ["-xc", "-std=c99", "-pedantic"]), ("cpp", "CXX", ["-xc++", "-std=c++20"])],
    ids=["c", "cpp"],
)
def test_the_examples_compile(language, compiler, flags):
    """All in one file, so that the headers are parsed once. In C++, each has a namespace."""
    examples = [block for block in blocks(PAGES, language) if not QUOTED_FILE.search(block.code)]
    assert examples
    source = [line for block in examples for line in INCLUDE.findall(block.code)]
    for i, block in enumerate(examples):
        code = f'#line {block.line} "{name(block.page)}"\n{INCLUDE.sub("", block.code)}'
        source.append(f"namespace example_{i} {{\n{code}}}" if language == "cpp" else code)
    command = [os.environ[compiler], *flags, "-fsyntax-only", f"-I{ROOT / 'include'}", "-Werror", "-"]
    assert subprocess.run(command, input="\n".join(source), text=True).returncode == 0


def test_quoted_lines_are_in_the_files_that_they_name():
    quotations = [block for block in blocks(PAGES, "cpp") if QUOTED_FILE.search(block.code)]
    assert quotations
    for block in quotations:
        parts = QUOTED_FILE.split(block.code)
        for path, lines in zip(parts[1::2], parts[2::2], strict=True):
            source = (ROOT / path).read_text()
            assert [line for line in lines.splitlines() if line.strip() not in source] == [], f"{block}: {path}"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_and_paths_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{name(target)} has no #{anchor}"
    paths = re.findall(rf"`((?:{FOLDERS})/[\w./-]*)`", prose(page))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) - {target for target, _ in links(PAGES[0])} == set()


def test_the_pages_that_the_code_cites_exist():
    sources = [ROOT / "dev", *(path for folder in FOLDERS.split("|") for path in (ROOT / folder).rglob("*"))]
    cited = {
        (name(path), page)
        for path in sources
        if path.is_file() and path.suffix in {"", ".c", ".cmake", ".cpp", ".h", ".py", ".sh", ".txt"}
        for page in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text(errors="replace"))
    }
    assert cited
    assert {(path, page) for path, page in cited if not (ROOT / page).exists()} == set()
