"""Globals that a table's functions change or hold open."""

import pytest

import assay

SHARED = """
t.put([1, 2], x=[1.0, 2.0])
state = {"k": 1.0}

@t.derive
def f(x: float) -> float:
    return x * state["k"]

@t.derive
def refit(x: Many[float]) -> float:
    state.update(k=state["k"] * 0 + 10)
    return 0.0

@t.derive
def after(x: float, refit: float) -> float:
    return x * state["k"]
"""


def test_a_global_that_another_function_changed_counts(nb):
    t = nb(SHARED)
    assert t.get("f") == [1, 2]
    assert t.get("after") == [10, 20]
    t.put(3, x=3.0)
    assert t.get("f") == [10, 20, 30]
    nb.restart()
    assert nb(SHARED).get("f") == [1, 2, 3]


COUNTED = """
t.put([1, 2], x=[1.0, 2.0])
counts = {}

@t.derive
def a(x: float) -> float:
    counts["a"] = counts.get("a", 0) + 1
    return x

@t.derive
def b(a: float) -> float:
    counts["b"] = counts.get("b", 0) + 1
    return a
"""


def test_a_counter_that_all_functions_change_does_not(nb):
    nb(COUNTED).get("b")
    nb.restart()
    assert nb(COUNTED).get("b") == [1, 2]
    assert nb.names["counts"] == {}


def test_an_open_connection_or_file_stands_for_its_content(nb):
    t = nb(
        """
        import sqlite3
        t.put([1], x=[1.0])
        connection = sqlite3.connect("k.db", isolation_level=None)
        connection.execute("create table a as select 1 k")
        Path("k.txt").write_text("1")
        file = open("k.txt")

        @t.derive
        def f(x: float) -> float:
            file.seek(0)
            return connection.execute("select k from a").fetchone()[0] * float(file.read())
        """
    )
    assert t.get("f", 1) == 1
    nb('connection.execute("update a set k = 5")')
    assert t.get("f", 1) == 5
    nb('Path("k.txt").write_text("2")')
    assert t.get("f", 1) == 10
    nb("connection.close(); file.close()")


def test_workers_after_openmp_has_started(nb):
    t = nb(
        """
        from sklearn.cluster import KMeans
        t.put(range(4), x=np.arange(4.0))

        @t.derive
        def k(x: float) -> float:
            points = np.arange(2000.0).reshape(-1, 2) + x
            return round(KMeans(2, n_init=1, random_state=0).fit(points).cluster_centers_.min())
        """
    )
    first = t.get("k", 0)
    assert t.get("k", workers=2) == [first + x for x in range(4)]


def test_a_manual_value_is_set_for_the_parameters_that_are_given(nb):
    t = nb(
        """
        t.put([1], x=[1.0])

        @t.derive
        def y(x: float, *, s: float = 1.0) -> float:
            return x * s

        t.manual("label", str, parents=["y"])
        """
    )
    t.set("label", 1, "plain")
    t.set("label", 1, "doubled", params={"y.s": 2})
    assert t.get("label", 1) == "plain"
    assert t.get("label", 1, params={"y.s": 2}) == "doubled"
    with pytest.raises(assay.Pending):
        t.get("label", 1, params={"y.s": 3})
