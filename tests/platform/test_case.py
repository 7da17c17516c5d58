"""Names that ignore case. On Linux, a lookup that ignores it, or a link, stands in for such a disk."""

import os

import pytest

from audition.guest.audition_guest.redirect import Redirect
from audition.platform.files import real_path
from audition.python.replies.paths import is_off_limits
from projects import SOLVED


def test_a_path_gets_the_spelling_on_disk(tmp_path, monkeypatch):
    (tmp_path / "Shop").mkdir()
    (tmp_path / "Shop/prices.py").touch()
    assert real_path(tmp_path / "sHOP/prices.py") == tmp_path / "sHOP/prices.py"
    on_disk = {str(path).lower() for path in (*tmp_path.rglob("*"), tmp_path, *tmp_path.parents)}
    monkeypatch.setattr(os.path, "lexists", lambda path: path.lower() in on_disk)
    assert real_path(tmp_path / "shop/PRICES.py") == tmp_path / "Shop/prices.py"
    assert real_path(tmp_path / "SHOP/New.py") == tmp_path / "Shop/New.py"


def test_two_files_that_differ_in_case_stay_apart(tmp_path):
    for name in ("a", "A"):
        (tmp_path / name).touch()
    assert [real_path(tmp_path / name).name for name in ("a", "A")] == ["a", "A"]


@pytest.mark.parametrize(
    ("path", "is_refused"),
    [
        *((path, True) for path in ("shop/Helpers.py", "Shop/new.py", "TOOL/new.py", "SiteCustomize.py")),
        *((path, False) for path in ("shop/helpers.py", "shop/New.py", "Sho/helpers.py")),
    ],
)
def test_a_reply_cannot_reach_a_file_by_another_spelling(path, is_refused):
    assert is_off_limits(path, {"shop/helpers.py", "tool"}) == is_refused


def test_an_install_that_spells_the_checkout_otherwise_is_redirected(tmp_path):
    for name in ("project", "PROJECT"):
        (tmp_path / name).mkdir()
    (tmp_path / "Project").symlink_to("project")
    redirect = Redirect(f"{tmp_path}/Project", "/scratch", None)
    assert redirect.moved(f"{tmp_path}/project/a.py") == "/scratch/a.py"
    assert redirect.moved(f"{tmp_path}/PROJECT/a.py") is None


def test_a_rename_in_case_alone_is_not_accepted_where_it_would_remove_the_file(make):
    project = make({"prices.py": SOLVED, "Notes.txt": "precious"})
    project.git("checkout", "--quiet", "-b", "side")
    project.commit({"Notes.txt": None, "notes.txt": "precious"})
    project.git("checkout", "--quiet", "main")
    project.audition("review", "side")
    os.link(project.root / "Notes.txt", project.root / "notes.txt")
    before = project.state()
    assert "are one file on this disk" in project.audition("accept").refusal
    assert project.state() == before
