"""The keystroke example, which must give the same values on every back end."""

import pyarrow as pa
from project import ROOT

EXAMPLE = ROOT / "examples/keystrokes"


def digests_in(*folders):
    """Give the digest of every computed value in the segments below some folders."""
    digests = set()
    for path in (path for folder in folders for path in folder.rglob("*.arrow")):
        segment = pa.ipc.open_file(path).read_all()
        if "key" in segment.column_names:
            digests.update(segment["digest"].to_pylist())
    return digests


def locally(project, *flags):
    """Give the equal error rate, and the digests of all values."""
    eer = project.run(EXAMPLE, *flags)["results"]["eer"]["eer"]
    digests = digests_in(project / ".assay")
    assert round(eer, 4) == 0.0962
    assert len(digests) > 20_000
    return eer, digests


def install(server):
    database = EXAMPLE / "database.yaml"
    server.admin("database", "add", database, "--name", "keystrokes", "--everyone", "--open")


def remotely(user, *flags):
    return user.project.run(EXAMPLE, "--remote", "--database", "keystrokes", *flags)
