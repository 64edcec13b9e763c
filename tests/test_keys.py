"""What makes a value be computed again, and what must not."""

import os
import shutil

import pytest
from project import Project

CHAIN = """
import helpers

OFFSET = 100

def shift(x):
    return helpers.times(x) + OFFSET

@algorithm
def first(x: int, *, extra: int = 0) -> int:
    return shift(x) + extra

@algorithm
def total(x: Many[int]) -> int:
    return sum(x)

@algorithm
def minus(a: int, b: int) -> int:
    return a - b

def unrelated():
    return 1
"""


@pytest.fixture
def chain(project):
    project.code(CHAIN)
    project.write("helpers.py", "def times(x):\n    return x * 2\n\ndef other():\n    return 0\n")
    project.blocks("""
        first: {algorithm: steps.py:first, inputs: {x: test.x}}
        sum: {algorithm: steps.py:total, inputs: {x: first}}
    """)
    assert outcome(project) == (330, {"first": 3, "sum": 1})
    return project


def outcome(project, *arguments):
    run = project.run(*arguments)
    return run["results"]["sum"]["value"], run.computed


def test_all_that_a_function_reaches_counts(chain):
    both = {"first": 3, "sum": 1}
    chain.edit("helpers.py", "x * 2", "x * 3")
    assert outcome(chain) == (345, both)
    chain.edit("steps.py", "OFFSET = 100", "OFFSET = 200")
    assert outcome(chain) == (645, both)
    chain.edit("steps.py", "extra: int = 0", "extra: int = 1")
    assert outcome(chain) == (648, both)
    assert outcome(chain, "--set", "first.extra=2") == (651, both)
    chain.edit("steps.py", "def first(x: int", "def first(x: float")
    chain.edit("steps.py", "shift(x) + extra", "shift(int(x)) + extra")
    assert outcome(chain) == (648, {"first": 3})


def test_an_edit_that_keeps_size_and_time_is_seen(chain):
    for name, old, new, value in (
        ("helpers.py", "* 2", "* 3", 345),
        ("items.csv", "d,4", "d,7", 354),
    ):
        before = (chain / name).stat()
        chain.edit(name, old, new)
        os.utime(chain / name, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert outcome(chain)[0] == value


def test_what_does_not_count(chain):
    chain.edit(
        "steps.py", "    return shift(x) + extra", '    "Why."\n    return (shift(x)\n  +extra) #'
    )
    chain.edit("steps.py", "return 1", "import json\n    return json")
    chain.edit("helpers.py", "return 0", "return 5")
    assert outcome(chain) == (330, {})
    assert outcome(chain, "--set", "first.extra=0", "--cores", 1, "--memory", "2GiB") == (330, {})

    (chain / "steps.py").rename(chain / "moved.py")
    chain.edit("moved.py", "def first", "def renamed")
    chain.write("items.csv", "split,value,name\ntest,4,p\ntest,5,q\ntrain,0,r\ntest,6,s\n")
    chain.blocks("""
        sum: {algorithm: moved.py:total, inputs: {x: other}, description: Adds up., keep: true}
        other: {algorithm: moved.py:renamed, inputs: {x: test.value}, needs: {time: 1h}}
    """)
    assert outcome(chain, "--no-sandbox") == (330, {})

    moved = Project(chain.folder.with_name("elsewhere"))
    shutil.copytree(chain.folder, moved.folder, dirs_exist_ok=True)
    shutil.rmtree(chain.folder)
    assert outcome(moved) == (330, {})


def test_items_are_keyed_on_content_and_not_on_rows(chain):
    chain.edit("items.csv", "split\n", "split\nz,9,0,cat,test\n")
    assert outcome(chain) == (448, {"first": 1, "sum": 1})
    chain.edit("items.csv", "e,5,", "e,7,")
    assert outcome(chain) == (452, {"first": 1, "sum": 1})
    chain.edit("items.csv", "z,9,0,cat,test\n", "")
    assert outcome(chain) == (334, {"sum": 1})
    assert chain.get("first") == dict(d=108, e=114, f=112)
    chain.edit("items.csv", "e,7,50", "e,5,51")
    assert outcome(chain) == (330, {})


def test_protocols_and_experiments_share_their_work(chain):
    chain.edit("database.yaml", "protocols:\n", "protocols:\n  wider: {test: x >= 3}\n")
    shutil.copy(chain / "experiment.yaml", chain / "other.yaml")
    assert outcome(chain, "other.yaml", "--protocol", "wider") == (436, {"first": 1, "sum": 1})
    assert outcome(chain, "--protocol", "standard") == (330, {})
    chain.edit("database.yaml", "x >= 3", "x >= 5")
    assert outcome(chain, "--protocol", "wider") == (222, {"sum": 1})


def test_an_experiment_in_another_folder_shares_the_work(project):
    project.assay("init", "study")
    project.run("study")
    project.write("study/deeper/experiment.yaml", (project / "study/experiment.yaml").read_text())
    for name in ("database.yaml", "algorithms.py"):
        project.edit("study/deeper/experiment.yaml", name, f"../{name}")
    assert project.run("study/deeper").computed == {}


def test_which_column_goes_to_which_argument_counts(project):
    project.code(CHAIN)
    project.write("helpers.py", "")
    for inputs, value in (("a: test.x, b: test.y", -135), ("a: test.y, b: test.x", 135)):
        project.blocks(f"""
            gap: {{algorithm: steps.py:minus, inputs: {{{inputs}}}}}
            sum: {{algorithm: steps.py:total, inputs: {{x: gap}}}}
        """)
        assert outcome(project) == (value, {"gap": 3, "sum": 1})


def test_a_change_stops_at_a_value_or_field_that_is_the_same(project):
    project.code("""
        @dataclass
        class Parts:
            tens: int
            ones: int

        @algorithm
        def parts(y: int) -> Parts:
            return Parts(*divmod(y, 10))

        @algorithm
        def square(x: int) -> int:
            return x * x
    """)
    project.blocks("""
        parts: {algorithm: steps.py:parts, inputs: {y: test.y}}
        square: {algorithm: steps.py:square, inputs: {x: parts.tens}}
    """)
    project.run()
    project.edit("items.csv", ",50,", ",57,")
    assert project.run().computed == {"parts": 1}
    project.edit("items.csv", ",57,", ",77,")
    assert project.run().computed == {"parts": 1, "square": 1}


def test_a_model_follows_its_members_and_their_groups(project):
    project.code("""
        @algorithm
        def members(x: Many[int]) -> list[int]:
            return list(x)
    """)
    project.blocks("model: {algorithm: steps.py:members, by: train.kind, inputs: {x: train.x}}")
    assert project.get("model") == dict(cat=[1, 3], dog=[2])
    project.edit("items.csv", "c,3,", "c,8,")
    assert project.run().computed == {"model": 1}
    project.edit("items.csv", "c,8,30,cat", "c,8,30,dog")
    assert project.get("model") == dict(cat=[1], dog=[2, 8])
    project.edit("items.csv", "dog", "wolf")
    assert project.run().computed == {}
    assert project.get("model") == dict(cat=[1], wolf=[2, 8])


def test_equal_bytes_of_another_shape_or_type_are_another_value(project):
    project.code("""
        @algorithm
        def zeros(x: int) -> np.ndarray:
            shape, kind = [(6, "i4"), ((2, 3), "i4"), ((3, 2), "i4"), (6, "f4"), (6, "u4"), (3, "i8")][x - 1]
            return np.zeros(shape, kind)

        @algorithm
        def tell(zeros: np.ndarray) -> str:
            return f"{zeros.dtype}{zeros.shape}"
    """)
    project.blocks("zeros: {algorithm: steps.py:zeros}\ntell: {algorithm: steps.py:tell}")
    assert len(set(project.get("tell").values())) == 6


def test_a_file_input_is_keyed_on_content_and_has_a_neutral_name(project):
    project.code("""
        @algorithm
        def read(file: Path) -> str:
            return f"{file.name} {file.read_text()}"
    """)
    for name in "ab":
        project.write(f"notes/{name}.txt", name.upper())
    project.write("listed.csv", "name,file\np,notes/b.txt\nq,notes/a.txt\n")
    block = "read: {algorithm: steps.py:read}"
    project.blocks(block, database="{files: 'notes/{name}.txt'}")
    project.blocks(
        block, "listed.yaml", database="{table: listed.csv, id: name, columns: {file: file}}"
    )
    assert project.get("read") == {"a.txt": "input.txt A", "b.txt": "input.txt B"}
    assert project.run("listed.yaml").computed == {}

    before = (project / "notes/a.txt").stat()
    project.write("notes/a.txt", "Z")
    os.utime(project / "notes/a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.run("listed.yaml").computed == {"read": 1}
    assert project.get("listed.yaml", "read") == dict(p="input.txt B", q="input.txt Z")

    (project / "notes/b.txt").rename(project / "notes/c.txt")
    assert project.run().computed == {}
    assert project.get("read") == {"a.txt": "input.txt Z", "c.txt": "input.txt B"}


READERS = """
@algorithm
def by_parameter(x: int, *, weights: Path) -> int:
    return x * int(weights.read_text())

@algorithm
def by_name(x: int) -> int:
    return x * int(Path("data", "wei" + "ghts.txt").read_text())

@algorithm
def by_listing(x: int) -> int:
    return x * len(os.listdir("data"))

@algorithm
def by_variable(x: int) -> int:
    return x * int(os.environ.get("GAIN", "1"))

@algorithm
def by_module(x: int) -> int:
    import importlib

    return x * importlib.import_module("plug" + "in"[: x + 2]).GAIN
"""


def test_declared_files_and_variables_count(project):
    project.code(READERS)
    project.write("data/weights.txt", "2")
    project.blocks("""
        parameter: {algorithm: steps.py:by_parameter, params: {weights: data/weights.txt}}
        name: {algorithm: steps.py:by_name, files: data/weights.txt}
        listing: {algorithm: steps.py:by_listing, files: data}
        variable: {algorithm: steps.py:by_variable, env: GAIN}
    """)
    project.run()
    project.write("data/weights.txt", "3")
    assert project.run().computed == {"parameter": 6, "name": 6, "listing": 6}
    shutil.copy(project / "data/weights.txt", project / "data/copy.txt")
    project.env["GAIN"] = "7"
    project.edit("experiment.yaml", "{weights: data/weights.txt}", "{weights: data/copy.txt}")
    assert project.run().computed == {"listing": 6, "variable": 6}
    blocks = ("parameter", "name", "listing", "variable")
    assert [project.get(block, "a")["a"] for block in blocks] == [3, 3, 2, 7]


def test_what_shows_up_only_at_run_time_is_checked_on_look_up(project):
    project.code(READERS)
    project.write("data/weights.txt", "2")
    project.write("plugin.py", "GAIN = 2")
    blocks = ("name", "listing", "variable", "module")
    project.blocks("\n".join(f"{block}: {{algorithm: steps.py:by_{block}}}" for block in blocks))

    def firsts():
        return [project.get(block, "a", "--no-sandbox")["a"] for block in blocks]

    project.run("--no-sandbox")
    assert project.run("--no-sandbox").computed == {}
    assert firsts() == [2, 1, 1, 2]
    project.write("data/weights.txt", "3")
    project.write("data/more.txt", "")
    project.write("plugin.py", "GAIN = 4")
    assert "plugin.py, which it read" in project.plan("--no-sandbox")["module"]["causes"][0]
    project.run("--no-sandbox")
    assert firsts() == [3, 2, 1, 4]


def test_an_undeclared_file_counts_or_is_refused_by_name(project):
    project.code(READERS)
    project.write("data/weights.txt", "2")
    project.blocks("name: {algorithm: steps.py:by_name}")
    process = project.start("get", "name", "a")
    stdout, stderr = process.communicate()
    if process.returncode == 0:
        assert stdout.endswith("a,2\n")
        project.write("data/weights.txt", "3")
    else:
        assert "weights.txt" in stderr
        assert "files" in stderr.partition("hint:")[2]
        project.write("data/weights.txt", "3")
        project.edit("experiment.yaml", "by_name", "by_name, files: data")
    assert project.get("name", "a") == {"a": 3}


def test_a_view_follows_its_code_and_the_files_that_it_reads(project):
    project.code(CHAIN)
    project.write("helpers.py", "def times(x):\n    return x\n")
    project.write("numbers.txt", "1 2 3")
    view = """
        @dataclass
        class Item:
            name: str
            x: int

        @algorithm
        def items() -> Iterator[Item]:
            for word in Path("numbers.txt").read_text().split():
                yield Item("n" + word, int(word))
    """
    project.code(view, "view.py")
    project.blocks(
        "first: {algorithm: steps.py:first}\nsum: {algorithm: steps.py:total, inputs: {x: first}}",
        database="{view: view.py:items, id: name}",
    )
    assert outcome(project) == (306, {"first": 3, "sum": 1})
    project.write("numbers.txt", "1 2 3 4")
    assert outcome(project) == (410, {"first": 1, "sum": 1})
    project.edit("view.py", "int(word))", "int(word) + 1)")
    assert outcome(project) == (414, {"first": 1, "sum": 1})
    assert project.get("first") == dict(n1=102, n2=103, n3=104, n4=105)


def test_a_list_of_trials_counts(project):
    project.code(CHAIN)
    project.write("helpers.py", "")
    project.write(
        "database.yaml",
        (project / "database.yaml").read_text()
        + "    trials: {pairs: [train, test], table: trials.csv}\n",
    )
    project.blocks(
        "gap: {algorithm: steps.py:minus, over: trials, inputs: {a: test.y, b: train.x}}"
    )
    project.write("trials.csv", "a,d\nb,e\n")
    assert project.get("gap") == {"a,d": 39, "b,e": 48}
    project.write("trials.csv", "a,d\nc,e\n")
    assert project.run().computed == {"gap": 1}
    assert project.get("gap") == {"a,d": 39, "c,e": 47}


def test_a_version_stands_in_for_the_code(chain):
    chain.edit("steps.py", "@algorithm\ndef first", "@algorithm(version=1)\ndef first")
    assert outcome(chain) == (330, {"first": 3})
    chain.edit("steps.py", "extra: int = 0)", "extra: int = 0, gain: int = 1)")
    chain.edit("steps.py", "shift(x) + extra", "extra + gain * shift(x)")
    assert outcome(chain) == (330, {})
    assert outcome(chain, "--set", "first.gain=2") == (660, {"first": 3, "sum": 1})
    chain.edit("steps.py", "gain: int = 1", "gain: int = 2")
    assert outcome(chain) == (660, {})
    chain.edit("steps.py", "version=1", "version=2")
    assert outcome(chain) == (660, {"first": 3})


def test_an_opaque_value_carries_the_code_of_its_class(project):
    project.code("""
        class Model:
            def apply(self, x):
                return x + 1

        @algorithm
        def fit(x: Many[int]) -> Model:
            return Model()

        @algorithm
        def wrap(model: object) -> dict[str, object]:
            return {"inner": model}

        @algorithm
        def use(x: int, wrapped: dict[str, object]) -> int:
            return wrapped["inner"].apply(x)
    """)
    project.blocks("""
        model: {algorithm: steps.py:fit, inputs: {x: train.x}}
        wrapped: {algorithm: steps.py:wrap}
        use: {algorithm: steps.py:use, inputs: {x: test.x}}
    """)
    assert project.get("use") == dict(d=5, e=6, f=7)
    project.edit("steps.py", "x + 1", "x + 2")
    assert project.get("use") == dict(d=6, e=7, f=8)
    project.edit("items.csv", "a,1,", "a,0,")
    assert project.run().computed == {"model": 1}


def test_chance_follows_the_seed_and_the_id(project):
    project.code("""
        @algorithm
        def draw(kind: str, random: np.random.Generator) -> float:
            return random.random()

        @algorithm
        def draws(kind: Batch[str], random: Batch[np.random.Generator]) -> Batch[float]:
            return [each.random() for each in random]

        @algorithm
        def length(kind: str) -> int:
            return len(kind)
    """)
    project.blocks(
        "\n".join(f"{f}: {{algorithm: steps.py:{f}}}" for f in ("draw", "draws", "length"))
    )
    assert project.run("--limit", 2).computed == {"draw": 2, "draws": 2, "length": 2}
    assert project.run().computed == {"draw": 4, "draws": 4}
    drawn = project.get("draw")
    assert len(set(drawn.values())) == 6
    assert project.get("draws") == drawn

    project.edit("items.csv", "split\n", "split\nz,0,0,cat,test\n")
    assert project.run().computed == {"draw": 1, "draws": 1}
    assert project.get("draw", "--no-cache").items() >= drawn.items()
    assert project.plan("--set", "seed=1")["draw"]["causes"] == ["the seed changed"]
    assert project.run("--set", "seed=1").computed == {"draw": 7, "draws": 7}
    assert set(project.get("draw", "--set", "seed=1").values()).isdisjoint(drawn.values())


NEIGHBOURLY = """
calls = []

@algorithm
def centred(x: Batch[float]) -> Batch[float]:
    return x - x.mean(0)

@algorithm
def counted(x: int) -> int:
    calls.append(x)
    return len(calls)

@algorithm
def unseeded(x: int) -> float:
    return np.random.default_rng().random()

@algorithm
def yielded(x: int) -> Iterator[float]:
    yield np.random.default_rng().random()

@algorithm(repeatable=False)
def declared(x: int) -> float:
    return np.random.default_rng().random()

@algorithm
def rounded(x: Batch[float]) -> Batch[float]:
    return x * (1 + 1e-15 * len(x))
"""


def test_an_item_may_not_depend_on_its_neighbours(project):
    project.code(NEIGHBOURLY)
    refused = ("centred", "counted", "unseeded", "yielded")
    blocks = (*refused, "declared", "rounded")
    project.blocks("\n".join(f"{block}: {{algorithm: steps.py:{block}}}" for block in blocks))
    run = project.run(status=1)
    for block in refused:
        assert f"block {block}: it gives an item another value" in run.stderr
    assert all(fix in run.stderr for fix in ("Many", "Generator", "repeatable=False"))
    assert tuple(run.counts("stopped")) == refused
    assert (run.computed["declared"], run.computed["rounded"]) == (6, 6)
    cached = {block: step["cached"] for block, step in project.plan().items() if step["cached"]}
    assert cached == {"declared": 6, "rounded": 6}


def test_trying_one_item_first_does_not_hide_its_dependence_on_neighbours(project):
    project.code(NEIGHBOURLY)
    project.blocks("centred: {algorithm: steps.py:centred}")
    project.run("--limit", 1)
    project.run(status=1)
    assert project.plan()["centred"]["cached"] == 0


def test_the_order_of_completion_changes_no_key(project):
    project.rows(40)
    project.code("""
        @algorithm
        def uneven(x: int) -> int:
            time.sleep(0.02 * (x % 3 == 0))
            return x

        @algorithm
        def members(uneven: Many[int]) -> list[int]:
            return list(uneven)
    """)
    project.blocks("""
        uneven: {algorithm: steps.py:uneven, inputs: {x: test.x}}
        members: {algorithm: steps.py:members}
    """)
    first = project.run("--cores", 4)
    assert project.get("members") == {"": list(range(1, 40))}
    project.edit("steps.py", "x % 3 == 0", "x % 13 == 1")
    assert project.run("--cores", 1).computed == {"uneven": 39}
    project.edit("steps.py", "x % 13 == 1", "x % 3 == 0")
    again = project.run("--cores", 3)
    assert (again.computed, again["hash"]) == ({}, first["hash"])


def test_an_unchanged_run_starts_no_interpreter(project):
    project.code("""
        with open("gol.stropmi"[::-1], "a") as log:
            log.write(".")

        @algorithm
        def same(x: int) -> int:
            return x
    """)
    project.blocks("same: {algorithm: steps.py:same}")
    project.run("--no-sandbox")
    (project / "imports.log").unlink()
    assert project.run("--no-sandbox").computed == {}
    assert not (project / "imports.log").exists()


def test_a_log_that_the_code_only_writes_does_not_count(project):
    project.code("""
        @algorithm
        def noted(x: int) -> int:
            with open("notes.log", "a") as log:
                log.write(f"{x}\\n")
            return x
    """)
    project.blocks("noted: {algorithm: steps.py:noted}")
    project.run("--no-sandbox")
    assert project.run("--no-sandbox").computed == {}
