"""A server refuses what is past the limits in docs/limits.md, in little time and memory."""

import http.client
import json
import resource
import urllib.error
import urllib.parse
from pathlib import Path

import pytest
from serving import Caller, failure, name_of, serving, until
from test_limits import MEMORY, MIB, SCORE, SECONDS

STUCK = "@algorithm\ndef odd(x: int) -> int:\n    time.sleep(600)\n    return x\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("limits")) as running:
        resource.prlimit(running.process.pid, resource.RLIMIT_CPU, (3 * SECONDS, 3 * SECONDS))
        resource.prlimit(running.process.pid, resource.RLIMIT_DATA, (2 * MEMORY, 2 * MEMORY))
        yield running
        status = Path(f"/proc/{running.process.pid}/status").read_text()
        assert int(status.split("VmHWM:")[1].split()[0]) * 1024 < MEMORY


@pytest.fixture
def slow_server(tmp_path):
    with serving(tmp_path, "--rate", "2") as running:
        yield running


@pytest.mark.parametrize(("path", "limit"), [("/runs", 1), ("/objects", 192)])
def test_a_large_request_is_refused_before_it_is_sent(server, path, limit):
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=60)
    headers = {"Authorization": f"Bearer {server.owner.token}", "Content-Length": limit * MIB + 1}
    connection.request("POST", "/api/v1" + path, headers=headers)
    reply = connection.getresponse()
    assert reply.status == 413
    assert f"limit of {limit} MiB" in json.load(reply)["message"]
    connection.close()


def test_an_object_has_so_many_files_and_blocks(ann):
    upload = {"kind": "library", "name": "wide", "main": "0.py"}
    files = {f"{n}.py": "" for n in range(2001)}
    assert "2000" in ann.refused("POST", "/objects", upload | {"files": files})["message"]
    with pytest.raises(AssertionError, match="256"):
        ann.experiment("".join(f"b{n}{SCORE}\n" for n in range(257)))


def test_a_pages_form_is_bounded(server):
    body = urllib.parse.urlencode({"do": "token", "token": "x" * 16 * MIB}).encode()
    with pytest.raises(urllib.error.HTTPError) as refusal:
        server.opener.open(server.url + "/sign-in", body)
    with refusal.value as page:
        assert page.status < 500 and b"16 MiB" in page.read()


def test_a_report_has_so_many_runs_and_sections(ann):
    runs = [{"name": f"r{n}", "run": "a"} for n in range(101)]
    for writing in ({"runs": runs}, {"runs": [], "sections": [{"text": "a"}] * 101}):
        refusal = ann.refused("POST", "/reports", {"title": "Long", "sections": []} | writing)
        assert "length <= 100" in refusal["detail"]


def test_results_are_refused_before_they_are_decoded(ann):
    code = "@analyzer\ndef big(x: Many[int]) -> str:\n    return '<' * (100 << 20)"
    outcome = ann.run("a: {algorithm: steps.py:big, inputs: {x: test.x}}", code, "open")
    assert "results are larger than 32 MiB" in failure(outcome)


def test_a_hint_offers_no_debugger(ann):
    code = "@algorithm\ndef odd(x: int) -> int:\n    return 1 // 0"
    told = failure(ann.run(code=code, database="open"))
    assert "finished items are kept" in told and "assay debug" not in told


def test_five_backups_a_day(server):
    root = server.user("root", "--admin")
    for _ in range(5):
        until(lambda: root.call("POST", "/backups").status == 202)
    refusal = until(lambda: (r := root.refused("POST", "/backups"))["code"] != "conflict" and r)
    assert "5 backups" in refusal["message"]


def test_a_user_has_so_many_sweeps_and_runs(ann):
    experiment = ann.experiment(code=STUCK, database="open")
    sweep = {"run": {"experiment": name_of(experiment)}, "over": ["seed=1,2"], "parallel": 1}
    for change, message in (
        ({"over": ["seed=1..1001"]}, "at most 1000"),
        ({"parallel": 17}, "16 trials at once"),
        ({"over": ["seed=1,2"] * 101}, "length <= 100"),
        ({"over": ["seed=" + "1," * 40_000]}, "64 KiB"),
    ):
        assert message in str(ann.refused("POST", "/sweeps", sweep | change))
    for _ in range(10):
        ann.post("/sweeps", sweep | {"reported": True})
    assert "10 sweeps" in ann.refused("POST", "/sweeps", sweep | {"reported": True})["message"]
    for _ in range(500):
        ann.submit(experiment)
    assert "500 runs" in ann.refused("POST", "/runs", sweep["run"])["message"]


def test_each_user_has_a_rate_and_strangers_share_that_of_their_address(slow_server):
    server = slow_server

    def exhaust(callers):
        replies = (caller.call("GET", "/me") for caller in callers)
        return next(reply for reply in replies if reply.status == 429)

    ann, bob = server.user(), server.user()
    laptop = Caller(server, ann.post("/tokens", {"label": "laptop"})["token"])
    refused = exhaust([ann] * 1000)
    assert refused.json["code"] == "throttled" and refused.headers["Retry-After"] == "1"
    exhaust([laptop] * 30)
    assert "sealed" in ann.project.assay("remote", "list", "database").stdout  # it waits

    exhaust(Caller(server, f"guess{n}") for n in range(1000))
    assert [bob.call("GET", "/me").status for _ in range(30)] == [200] * 30
    assert {Caller(server).call("GET", "/healthz").status for _ in range(10)} == {200}
