"""Two servers that run on each other's sequestered data. North reaches south through a wire."""

import base64
import json
from itertools import count
from types import SimpleNamespace

import pytest
from browsing import Visitor, chromium
from certificates import claim, statement
from guides import Guide
from pairing import Impostor, Wire, b64, deliver
from serving import (
    GUESS,
    ITEMS,
    MARK,
    ODD,
    Caller,
    failure,
    name_of,
    path_of,
    scalars,
    serving,
    set_policy,
    until,
)

# `odd` guesses 7 of north's 9 test labels, and 8 of south's.
SOUTHERN = ITEMS.replace("item13,13,2", "item13,13,1")
NORTH, SOUTH = 0.7778, 0.8889
SLEEPY = "@algorithm\ndef odd(x: int) -> int:\n    time.sleep(600)\n    return x\n"
NUMBERS = count()


@pytest.fixture(scope="module")
def w(tmp_path_factory):
    with (
        serving(tmp_path_factory.mktemp("north")) as north,
        serving(tmp_path_factory.mktemp("south")) as south,
        Wire(south.url) as wire,
    ):
        w = SimpleNamespace(north=north, south=south, wire=wire)
        for server in (north, south):
            server.root = server.user("root", "--admin")
        w.ann, w.bob, w.dana = north.user("ann"), north.user("bob"), south.user("dana")
        pair(north, "south", south, wire.url)
        pair(south, "north", north)
        yield w


def keys(server):
    return Caller(server).call("GET", "/keys").content.decode()


def pair(server, name, other, address=None):
    pairing = {"address": address or other.url, "keys": keys(other)}
    return server.root.ok("PUT", f"/sites/{name}", pairing)


def southern(w, *granted, flags=(), **policy):
    """Install another database at south, and give its name there."""
    installed = w.south.install(f"data{next(NUMBERS)}", "--owner", "dana", *flags, items=SOUTHERN)
    set_policy(w.dana, installed["name"], least_time=0.1, **policy)
    for who in granted:
        w.dana.share(installed, who)
    return installed["name"]


def spent(w, database):
    spending = w.dana.get(f"/databases/{database}/disclosure")["spending"]
    return {each["user"]: each["runs"] for each in spending}


def waits(user, run, words):
    until(lambda: words in user.get(f"/runs/{run}").get("reason", ""))


def jobs(server):
    return server.root.get("/jobs")["items"]


def refusal(user, database, **more):
    with pytest.raises(AssertionError) as refused:
        user.submit(user.experiment(database=database, **more))
    return str(refused.value)


def test_the_page_as_it_is_written(w):
    w.north.root.ok("DELETE", "/sites/south")
    w.south.root.ok("DELETE", "/sites/north")
    w.south.install("digits", "--owner", "dana", items=SOUTHERN)
    w.bob.algorithm("knn", ODD)
    w.ann.project.code(ODD)
    w.ann.project.blocks(GUESS)
    words = {"/srv/north": w.north.data, "/srv/south": w.south.data}
    words |= {"NORTH_URL": w.north.url, "SOUTH_URL": w.wire.url}
    words |= {name: w.north.folder / name for name in ("north.pem", "south.pem")}
    people = {user.name: user.project for user in (w.ann, w.bob, w.dana)}
    guide = Guide(
        "sites.md", people | {"north": w.north.operator, "south": w.south.operator}, words
    )

    assert guide.next(5) == "south answers, and each site accepts the other's key"
    listed = guide.next(3)
    assert "dana/digits@south/1" in listed and "standard (train, test)" in listed
    assert "x: int64" in listed and "sealed" not in listed
    assert str(SOUTH) in guide.next()
    found = guide.next()
    assert "dana/digits@south/1" in found and str(SOUTH) in found
    assert guide.next() == "bob/knn/1 may travel to south"
    assert guide.next() == "bob/knn/1 may travel to no site"
    words["RUN"] = w.ann.get("/runs")["items"][0]["id"]
    verified = guide.next(2)
    assert "the signature is valid" in verified and str(SOUTH) in verified
    assert not guide.commands

    w.ann.project.assay("verify", "result.json", "--key", words["north.pem"], status=1)
    w.dana.share(
        {"kind": "database", "owner": "dana", "name": "digits", "version": 1},
        "everyone@north",
        "none",
    )


def test_one_algorithm_on_each_others_data_takes_its_place_at_home(w):
    mine = {"kind": "database", "owner": "owner", "name": "sealed", "version": 1}
    theirs = w.south.install("sealed", "--owner", "owner", items=SOUTHERN)
    eve, sam = w.north.user("eve"), w.south.user("sam")
    w.south.owner.share(theirs, "eve@north")
    w.north.owner.share(mine, "sam@south")

    def board(database):
        query = {"where": [f"database = {database}"], "order": "-results.score.accuracy"}
        saved = eve.post("/searches", {"title": database, "query": query})["id"]
        eve.ok("PUT", f"/follows/searches/{saved}")
        return saved

    boards = board("owner/sealed/1"), board("owner/sealed@south/2")
    here, there = eve.run(), eve.run(database="sealed@south", request={"settings": ["seed=3"]})
    assert (scalars(here)["accuracy"], scalars(there)["accuracy"]) == (NORTH, SOUTH)
    assert scalars(sam.run(database="sealed@north"))["accuracy"] == NORTH
    assert there.keys() == {"id", "results"}
    assert eve.get(f"/runs/{there['id']}")["site"] == "south"

    def found(query):
        return [hit["run"] for hit in eve.get("/search?" + query)["hits"]]

    assert [found(f"saved={each}") for each in boards] == [[here["id"]], [there["id"]]]
    assert found("where=database=sealed") == found("where=site!=south") == [here["id"]]
    assert found("where=database=sealed@south") == found("where=site=south") == [there["id"]]
    assert "site" in eve.get("/search")["columns"]
    until(lambda: "(at south): 0.8889" in json.dumps(eve.get("/notices")))

    signed = statement(eve.call("GET", f"/runs/{there['id']}/signed-result").content)
    order = signed["order"]
    assert (order["run"], order["user"], order["database"]) == (
        there["id"],
        "eve",
        "owner/sealed/2",
    )
    assert order["request"]["settings"] == ["seed=3"]
    audit = w.south.owner.get("/databases/sealed/audit")["items"]
    assert [each["action"] for each in audit if each["actor"] == "eve@north"] == [
        "succeeded",
        "ran",
    ]


def test_a_report_is_marked_and_locked_by_a_second_run_there(w):
    database, user = southern(w, "everyone@north"), w.north.user()
    run = user.run(database=database + "@south")["id"]
    table = {"table": [{"field": "results.score.accuracy"}]}
    writing = {"title": "Both", "runs": [{"name": "odd", "run": run}], "sections": [table]}
    report = "/reports/" + user.post("/reports", writing)["id"]
    user.post(report + "/lock", {"anonymous": True})
    until(lambda: user.get(report)["state"] == "locked")
    assert spent(w, database) == {f"{user.name}@north": 2}
    reader = Caller(w.north)
    paper = reader.get(report.replace("reports", "papers"))
    assert paper["passages"][1]["table"][1] == ["odd (at south)", str(SOUTH)]
    link = f"/attestations/{paper['vouchers'][0]['attestation']}/certificate"
    veiled = claim(reader.call("GET", link).content)
    assert veiled["data"] == {
        "name": f"{database}@south/1",
        "protocol": "standard",
        "site": "south",
    }
    assert user.name not in json.dumps(veiled)

    user.post(report + "/publish")
    text = reader.call("GET", link).content.decode()
    assert statement(claim(text)["data"]["signed_result"])["order"]["request"]["no_cache"]
    for name, content in ("cert", text), ("north", keys(w.north)), ("south", keys(w.south)):
        user.project.write(name, content)
    verify = ("verify", "cert", "--key", "north", "--site-key")
    assert "holds the data signed these results" in user.project.assay(*verify, "south").stdout
    user.project.assay(*verify, "north", status=1)

    chancy = "@algorithm\ndef odd(x: int) -> int:\n    return x % 2 if time.time() < 0 else 0\n"
    run = user.run(code=chancy, database=database + "@south")["id"]
    set_policy(w.dana, database, decimals=1)
    check = user.post("/attestations", {"run": run})["check_run"]
    user.wait(check)
    assert "no longer gives" in user.get(f"/runs/{run}/attestation")["refusal"]["message"]


def test_a_visitor_has_only_what_is_granted(w):
    user = w.north.user()
    visitor = f"{user.name}@north"
    assert "that you can see" in refusal(user, "open@south")  # shared with everyone there
    assert "no site is paired" in refusal(user, "open@west")
    database = southern(w, visitor)
    assert "that you can see" in refusal(w.bob, database + "@south")

    theirs = w.dana.algorithm("theirs", ODD)
    w.dana.share(theirs, "everyone")
    experiment = user.experiment(database=database + "@south")
    outcome = user.wait(user.submit(experiment, settings=["guess.algorithm=dana/theirs/1:odd"]))
    assert "has no algorithm dana/theirs/1" in failure(outcome["outcome"])

    reset = w.south.operator.assay(
        "admin", "user", "reset", visitor, "--data", w.south.data, status=2
    )
    assert "cannot sign in" in reset.stderr
    assert Caller(w.south).call("POST", "/sessions", {"name": visitor, "password": ""}).status in (
        400,
        401,
    )
    assert (
        "join a team" in w.dana.refused("PUT", "/teams/dana/lab", {"members": [visitor]})["message"]
    )
    standing = {"admin": True, "disabled": False, "slots": 1, "priority": 0, "quota": 1}
    assert "administer" in w.south.root.refused("PUT", f"/users/{visitor}", standing)["message"]
    assert (
        "no site"
        in w.dana.refused(
            "POST", path_of(theirs) + "/shares", {"with": "ann@west", "access": "view"}
        )["message"]
    )

    w.wire.meddle = lambda *_: (502, b"")  # so home goes by the grant that it last heard of
    run = user.submit(experiment)
    w.dana.share(
        {"kind": "database", "owner": "dana", "name": database, "version": 1}, visitor, "none"
    )
    w.wire.meddle = None
    assert "that you may use" in failure(user.wait(run)["outcome"])
    assert spent(w, database) == {}


def test_a_site_has_one_budget_however_many_users_it_makes(w):
    database = southern(w, "everyone@north", budget=1, budgets={"everyone@north": 2})
    first, second, third = (w.north.user() for _ in range(3))
    first.run(database=database + "@south")
    assert "spent your budget" in refusal(first, database + "@south")
    late = third.experiment(database=database + "@south")
    second.run(database=database + "@south")
    w.wire.meddle = lambda *_: (502, b"")  # home has not heard, so the holder must refuse
    run = third.submit(late)
    w.wire.meddle = None
    assert third.wait(run)["outcome"]["errors"][0]["code"] == "exhausted"
    assert spent(w, database) == {f"{first.name}@north": 1, f"{second.name}@north": 1}


def test_nothing_of_the_data_or_the_logs_comes_home(w):
    user = w.north.user()
    database = southern(w, f"{user.name}@north", flags=()) + "@south"
    opened = southern(w, f"{user.name}@north", flags=["--open"])
    set_policy(w.dana, database.split("@")[0], sample=opened)
    code = """
    @algorithm
    def shout(note: str) -> int:
        print(note)
        raise ValueError(note)

    @algorithm
    def say(note: str) -> int:
        print(note)
        return 1

    @dataclass
    class Copy:
        first: str

    @analyzer
    def copy(note: Many[str]) -> Copy:
        return Copy(note[0])
    """
    failed = user.run("a: {algorithm: steps.py:shout, inputs: {note: test.note}}", code, database)
    assert [each["message"] for each in failed["errors"]] == ["block a failed"]
    held = user.run("a: {algorithm: steps.py:copy, inputs: {note: test.note}}", code, database)
    assert held.keys() == {"id", "held"}
    saying = GUESS.replace("odd, inputs: {x: test.x}", "say, inputs: {note: test.note}")
    whole = user.run(saying, code, opened + "@south")
    assert whole.keys() == {"id", "results"} and scalars(whole)["accuracy"] == 4 / 9
    secret = user.run("a: {algorithm: steps.py:odd, inputs: {x: test.label}}", ODD, database)
    assert "secret" in failure(secret)

    assert (
        user.refused("POST", f"/runs/{failed['id']}/releases", {"kind": "log"})["code"]
        == "conflict"
    )
    for name in (database, opened + "@south"):
        assert user.refused("GET", f"/databases/{name}/archive")["code"] == "forbidden"
    replies = [statement(each[3]) for each in w.wire.passed if b"payload" in each[3]]
    said = json.dumps(replies)
    for reply in replies:
        answers = reply["answer"] if isinstance(reply["answer"], dict) else {}
        for each in (answers, *answers.values()):
            if isinstance(each, dict) and "result" in each:
                said += json.dumps(statement(json.dumps(each["result"])))
    assert "block a failed" in said and MARK not in said and not user.has_heard(MARK)


def test_execute_only_code_travels_only_with_consent_and_stays_unread(w):
    secret, user = "TRADE-SECRET", w.north.user()
    database = southern(w, f"{user.name}@north") + "@south"
    library = w.bob.push(
        "library", "parity", {"parity.py": f"def of(x): return x % 2  # {secret}\n"}
    )
    code = f"""
    import parity

    @algorithm
    def odd(x: int, *, pause: int = 0) -> int:
        print("{secret}")
        time.sleep(pause)
        return parity.of(x)
    """
    closed = w.bob.algorithm("closed", code, uses={"parity": name_of(library)})
    w.bob.share(closed, user.name, "execute", parts="execute")
    blocks = GUESS.replace("steps.py:odd", "'bob/closed/1:odd'")

    def consent(thing, given=True):
        return w.bob.post(path_of(thing) + "/consents", {"site": "south", "given": given})

    assert "has not let it travel to south" in refusal(user, database, blocks=blocks)
    assert [each["name"] for each in consent(closed)["needed"]] == ["parity"]
    assert "library bob/parity/1" in refusal(user, database, blocks=blocks)
    assert not any(b"parity.py" in each[2] for each in w.wire.passed)
    consent(library)
    experiment = user.experiment(blocks, database=database)
    assert scalars(user.wait(user.submit(experiment))["outcome"])["accuracy"] == SOUTH

    for reader in (w.dana, w.south.root):
        assert reader.call("GET", "/objects/algorithm/bob@north/closed/1/files").status == 404
        assert not any(
            "@" in each["owner"] for each in reader.get("/objects?kind=library")["items"]
        )
    w.dana.get(f"/databases/{database.split('@')[0]}/audit")
    assert not w.dana.has_heard(secret) and not user.has_heard(secret)
    broken = w.bob.algorithm("broken", f"raise ValueError('{secret}')")
    w.bob.share(broken, user.name, "execute")
    consent(broken)
    told = failure(user.run(blocks.replace("closed", "broken"), database=database))
    assert "you may only execute it" in told and secret not in told

    run = user.submit(experiment, settings=["guess.pause=600"])
    until(lambda: user.state(run) == "running")
    consent(library, False)
    assert "has not let it travel" in failure(user.wait(run)["outcome"])
    until(lambda: not jobs(w.south))
    assert "library bob/parity/1" in refusal(user, database, blocks=blocks)


def test_an_approved_analyzer_that_is_handed_out_releases_its_results(w):
    user = w.north.user()
    database = southern(w, f"{user.name}@north")
    code = """
    @dataclass
    class Hits:
        hits: int

    @analyzer
    def hits(predicted: Many[int], truth: Many[int]) -> Hits:
        return Hits(sum(a == b for a, b in zip(predicted, truth)))
    """
    approved, _ = w.dana.algorithm("hits", code), user.algorithm("hits", code)
    approval = {"analyzer": "dana/hits/1:hits", "truth": ["truth"], "results": ["hits"]}
    set_policy(w.dana, database, approvals=[approval])
    blocks = GUESS.replace("assay:classification", f"'{user.name}/hits/1:hits'")
    assert "secret" in failure(user.run(blocks, database=database + "@south"))
    w.dana.share(approved, "everyone@north")
    assert scalars(user.run(blocks, database=database + "@south")) == {"hits": 8}


def test_a_changed_or_old_reply_is_not_believed_and_a_replay_spends_nothing(w):
    user = w.north.user()
    database = southern(w, f"{user.name}@north")
    experiment = user.experiment(database=database + "@south")
    user.wait(user.submit(experiment))
    old = w.wire.last("standings")[2]

    def changed(_, status, reply):
        envelope = json.loads(reply)
        payload = base64.b64decode(envelope["payload"]).replace(b'"answer"', b' "answer"')
        return status, json.dumps(envelope | {"payload": b64(payload)}).encode()

    def lost(ask, status, reply):
        return (502, b"") if ask == "run" else (status, reply)

    w.wire.meddle = lambda *_: (307, b"", ("Location", w.south.url + "/api/v1/site-messages"))
    run = user.submit(experiment)
    waits(user, run, "status 307")
    for meddle in (changed, lambda *_: (200, old)):
        w.wire.meddle, seen = meddle, len(w.wire.passed)
        until(lambda seen=seen: len(w.wire.passed) > seen + 1)
        waits(user, run, "did not sign for this request")
    w.wire.meddle = lost
    assert scalars(user.wait(run)["outcome"])["accuracy"] == SOUTH
    w.wire.meddle = None

    header, body, _ = w.wire.last("run")
    assert [deliver(w.south.url, header, body)[0] for _ in range(3)] == [200] * 3
    assert deliver(w.south.url, header, body.replace(user.name.encode(), b"ann"))[0] == 400
    assert deliver(w.north.url, header, body)[0] == 401
    assert spent(w, database) == {f"{user.name}@north": 2} and not jobs(w.south)


def test_a_message_must_be_fresh_addressed_and_signed_by_a_pinned_key(w):
    (to,) = (each["key_id"] for each in w.ann.get("/sites")["items"] if each["name"] == "south")
    with Impostor() as east:

        def status(sender=east, **changes):
            return deliver(w.south.url, *sender.message(to, "databases", "ann", **changes))[0]

        assert status() == 401
        w.south.root.ok("PUT", "/sites/east", {"address": east.url, "keys": east.pem})
        forger = Impostor()
        forger.id = east.id
        assert [status(), status(forger), status(signed=1), status(signed=2**40)] == [
            200,
            401,
            401,
            401,
        ]
        assert deliver(w.south.url, *east.message(east.id, "databases", "ann"))[0] == 401

        def ask(*question):
            return statement(deliver(w.south.url, *east.message(to, *question))[1])

        database = southern(w, "ann@east", "bob@north")
        assert ask("databases", "bob")["answer"] is None
        assert "cannot name" in ask("databases", "bob@north")["refusal"]["message"]
        (offer,) = ask("databases", "ann")["answer"]
        order = {
            "run": "a",
            "user": "ann",
            "database": f"dana/{database}/1",
            "database_id": offer["id"],
        }
        refused = ask("run", {"order": order, "pieces": [{"kind": "experiment"}]})["answer"][
            "result"
        ]
        assert "not those of the order" in failure(statement(json.dumps(refused)))
        assert (
            "another order" in ask("run", {"order": order | {"user": "bob"}})["refusal"]["message"]
        )
        assert ask("cancel", order | {"run": "b"})["answer"]
        assert ask("run", {"order": order | {"run": "b"}})["answer"]["state"] == "cancelled"
        theirs = w.ann.get("/runs")["items"][:1]
        assert all(
            each == {} for each in ask("standings", [r["id"] for r in theirs])["answer"].values()
        )
        w.south.root.ok("DELETE", "/sites/east")
        assert status() == 401

    pairing = {"address": "http://HOST", "keys": east.pem}
    assert "in the clear" in w.south.root.refused("PUT", "/sites/east", pairing)["message"]
    for pem, words in (keys(w.south), "own key"), (keys(w.north), "paired as north"), ("x", "PEM"):
        pairing = {"address": w.north.url, "keys": pem}
        assert words in w.south.root.refused("PUT", "/sites/east", pairing)["message"]
    assert "address" not in w.ann.get("/sites")["items"][0]


def test_a_result_counts_only_for_the_order_and_the_site_that_it_names(w):
    (home,) = (each["key_id"] for each in w.dana.get("/sites")["items"])
    outline = {"sequestered": True, "columns": [], "protocols": {}, "runs_left": 9}
    offer = {"id": "a", "owner": "o", "name": "d", "version": 1, "outline": outline}
    lie, orders, user = {}, [], w.north.user()

    def say(ask, question):
        if ask != "run":
            return [offer] if ask == "databases" else {run: {} for run in question}
        orders.append(order := question["order"] | lie.get("order", {}))
        results = [{"name": "score", "scalars": [["accuracy", 0.5]]}]
        result = {"for": home, "state": "succeeded", "results": results} | lie | {"order": order}
        return {
            "state": "succeeded",
            "result": lie.get("signer", west).seal("result", result | {"signer": 0}),
        }

    with Impostor() as west:
        west.say = say
        w.north.root.ok("PUT", "/sites/west", {"address": west.url, "keys": west.pem})
        lie = {"order": {"digest": "0" * 64}}
        run = user.submit(user.experiment(database="d@west"))
        ragged = {"name": "score", "tables": [{"name": "t", "columns": [], "rows": [[1]]}]}
        for lie in (  # noqa: B007, B020
            lie,
            {"order": {"request": {"experiment": f"{user.name}/trial/1", "settings": ["seed=1"]}}},
            {"order": {"user": "ann"}},
            {"signer": Impostor()},
            {"results": [ragged]},
            {"for": west.id},
        ):
            seen = len(orders)
            until(lambda seen=seen: len(orders) > seen + 1)
            waits(user, run, "gave a result that")
        lie = {}
        assert scalars(user.wait(run)["outcome"]) == {"accuracy": 0.5}
        offer["id"] = "b"
        assert "not the database that it was" in refusal(user, "d@west")
        w.north.root.ok("DELETE", "/sites/west")


def test_cancelling_crosses_both_ways(w):
    user = w.north.user()
    experiment = user.experiment(code=SLEEPY, database=southern(w, f"{user.name}@north") + "@south")
    for at_home in (True, False):
        run = user.submit(experiment)
        until(lambda run=run: user.state(run) == "running")
        (job,) = jobs(w.south)
        (user if at_home else w.south.root).post(f"/runs/{run if at_home else job['id']}/cancel")
        assert user.wait(run)["state"] == "cancelled"
        until(lambda: not jobs(w.south))


def test_runs_outlast_the_death_of_either_server_and_a_new_key(w):
    user = w.north.user()
    database = southern(w, f"{user.name}@north")
    experiment = user.experiment(database=database + "@south")
    w.south.root.ok("PUT", "/workers/local", {"state": "draining"})
    arrived, dropped = user.submit(experiment), user.submit(experiment)
    waits(user, dropped, "at the site south")
    w.south.kill()
    unsent = user.submit(experiment)
    user.post(f"/runs/{dropped}/cancel")
    waits(user, unsent, "the site south answers with the status 502")
    w.north.kill()
    w.south.start()
    w.south.admin("site", "key", "--rotate", "-o", "new.pem")
    w.north.start()
    waits(user, unsent, "its pinned key did not sign")
    w.north.root.call("POST", "/keys")
    pair(w.north, "south", w.south, w.wire.url)
    waits(user, unsent, "does not accept this server's signature")
    pair(w.south, "north", w.north)
    waits(user, unsent, "at the site south")
    until(lambda: len(jobs(w.south)) == 2)
    w.south.root.ok("PUT", "/workers/local", {"state": "active"})
    assert [scalars(user.wait(run)["outcome"])["accuracy"] for run in (arrived, unsent)] == [
        SOUTH
    ] * 2
    assert spent(w, database) == {f"{user.name}@north": 2}


def test_the_pages(w):
    user, database = w.north.user(), southern(w)
    algorithm = user.algorithm("paged", ODD)
    user.post(path_of(algorithm) + "/signatures", {})
    wiring = (
        "guess: {inputs: {x: test.x}}\n  score: {inputs: {predicted: guess, truth: test.label}}"
    )
    user.push("toolchain", "chain", {"chain.yaml": f"blocks:\n  {wiring}\n"})
    with chromium() as browser:
        admin, owner, person = (
            Visitor(browser, who.server.url, who.token) for who in (w.north.root, w.dana, user)
        )
        for each in (admin, person):
            each.page.on("dialog", lambda dialog: dialog.accept())
        admin.go("/admin/sites")
        admin.press("Unpair south")
        admin.fill(name="south", address="http://HOST", keys=keys(w.south))
        admin.press("Pair")
        admin.sees("in the clear")
        admin.fill(address=w.wire.url)
        admin.press("Pair")
        admin.press("Check south")
        admin.sees("each site accepts", "body")
        admin.look("site-pairing")

        owner.go(f"/objects/database/dana/{database}/1/sharing")
        owner.fill(**{"with": f"{user.name}@north"})
        owner.press("Share")

        person.go(path_of(algorithm) + "/travel")
        person.press("Let it travel to south")
        person.look("site-consent")
        assert user.get(path_of(algorithm) + "/consents")["sites"] == ["south"]
        person.go("/objects")
        person.press("Other sites")
        person.press("south")
        person.look("site-databases")
        person.press(name := f"dana/{database}@south/1")
        person.sees("Protocol standard")
        person.look("site-database")
        chosen = f"algorithm:guess={user.name}/paged/1:odd&algorithm:score=assay:classification"
        person.go(f"/configure?toolchain={user.name}/chain/1&database={name}&{chosen}")
        person.fill(name="paged")
        person.press("Save and run")
        person.sees(str(SOUTH))
        person.sees("at south", "[data-site]")
        person.look("site-run")
        person.press("Attest")
        person.press("Attest")
        person.sees("The site south, which holds the data, ran")
        person.look("site-attestation")
        for path in ("/", "/search"):
            person.go(path)
            person.sees("south", "tbody")
            person.look("site-" + (path[1:] or "runs"))


def test_unpairing_ends_runs_grants_and_consents(w):
    user = w.north.user()
    database = southern(w, "everyone@north")
    done = user.run(database=database + "@south")["id"]
    code = user.algorithm("consented", ODD)
    user.post(path_of(code) + "/consents", {"site": "south", "given": True})
    run = user.submit(user.experiment(code=SLEEPY, database=database + "@south"))
    until(lambda: user.state(run) == "running")
    w.south.root.ok("DELETE", "/sites/north")
    assert not jobs(w.south)
    waits(user, run, "does not accept")
    w.north.root.ok("DELETE", "/sites/south")
    assert "has been unpaired" in failure(user.wait(run)["outcome"])
    assert [hit["run"] for hit in user.get("/search?where=site=south")["hits"]] == [done]

    pair(w.north, "south", w.south, w.wire.url)
    pair(w.south, "north", w.north)
    assert user.get("/sites/south/databases")["items"] == []
    assert user.get(path_of(code) + "/consents")["sites"] == []
    assert w.dana.get(f"/databases/{database}/audit")["items"][0]["action"].startswith("unpaired")
