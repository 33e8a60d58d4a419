import pytest

from support.projects import REAL_RECIPES, small_project


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The real stacks and recipes, as the working folder."""
    project = small_project(tmp_path / "my project", *REAL_RECIPES)
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("MACGPU_WORK", str(tmp_path / "work"))
    return project
