import pytest

pytest.register_assert_rewrite("project")

from cells import Notebook  # noqa: E402
from project import PUBLIC_DATA, Project  # noqa: E402


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path.resolve() / "my project")


@pytest.fixture
def nb(project, monkeypatch):
    notebook = Notebook(project, monkeypatch)
    yield notebook
    notebook.close()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One project for a module's tests, which saves them the start of a worker each."""
    return Project(tmp_path_factory.mktemp("shared").resolve())


@pytest.fixture(scope="session")
def public_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip(f"there is no public data in {PUBLIC_DATA} (ASSAY_PUBLIC_DATA)")
    return PUBLIC_DATA
