"""Sites as Django's tutorial makes them: `tests.py`, `manage.py test`, and no pytest."""

import subprocess
import sys

import pytest

from projects import fenced

pytestmark = pytest.mark.slow
TARGET = "site/shop/models.py::cheap"
MODELS = """\
from django.db import models


class Item(models.Model):
    price = models.IntegerField()


def cheap(limit):
    raise NotImplementedError
"""
TESTS = """\
from django.test import TestCase

from .models import Item, cheap


class Cheap(TestCase):
    @classmethod
    def setUpTestData(cls):
        Item.objects.bulk_create([Item(price=1), Item(price=9)])

    def test_it(self):
        self.assertEqual(cheap(5).count(), 1)
"""
BELOW, UP_TO, ABOVE = (
    fenced(f"return Item.objects.filter(price__{test})") for test in ("lt=limit", "lte=limit", "gt=0")
)


def python(project, *words):
    command = [project.root / ".venv/bin/python", *words]
    return subprocess.run(command, cwd=project.root / "site", check=True, capture_output=True, text=True)


@pytest.fixture(scope="session")
def django(tmp_path_factory):
    folder = tmp_path_factory.mktemp("django")
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode", "--target", folder]
    subprocess.run([*install, "--python", sys.executable, "django"], check=True)
    return folder


@pytest.fixture
def site(make, django):
    project = make({"pytest.ini": None, "prices.py": None, "tests/test_prices.py": None, "site/README": ""})
    (project.site / "pytest.pth").write_text(f"{django}\n")
    python(project, "-m", "django", "startproject", "config", ".")
    python(project, "manage.py", "startapp", "shop")
    settings = project.read("site/config/settings.py") + "INSTALLED_APPS += ['shop']\n"
    project.write({"site/config/settings.py": settings, "site/shop/models.py": MODELS})
    python(project, "manage.py", "makemigrations")
    project.commit({".gitignore": ".venv\n__pycache__\n*.sqlite3\n"})
    return project


def test_from_a_difference_in_the_database_to_a_commit(site):
    site.commit({"site/shop/tests.py": TESTS})
    site.env |= {"AUDITION_COMPARE_SECONDS": "120", "AUDITION_TEST_COMMAND": "python manage.py test --parallel 2"}
    run = site.run(BELOW, UP_TO, ABOVE, target=TARGET)
    assert run.verdicts == ["passed", "passed", "failed"] and run["tests"] == ["site/shop/tests.py::Cheap::test_it"]
    site.env["AUDITION_COMPARE_SECONDS"] = "0"
    assert site.audition("answer", run["candidates"][1]["group"]).verdicts == ["failed", "passed", "failed"]
    assert site.audition("accept", "--with-tests").code == 0
    assert "Ran 2 tests" in python(site, "manage.py", "test").stderr and not site.git("status", "--short")


def test_an_example_gets_an_empty_test_database_and_never_the_real_one(site):
    python(site, "manage.py", "migrate")
    python(site, "manage.py", "shell", "-c", "from shop.models import Item; Item.objects.create(price=1)")
    real = (site.root / "site/db.sqlite3").read_bytes()
    run = site.run(BELOW, target=TARGET, flags=["--example", "cheap(5).count() == 0"])
    assert run.verdicts == ["passed"] and (site.root / "site/db.sqlite3").read_bytes() == real


def test_given_code_may_define_a_model_and_change_a_setting(site):
    counting = "def counted(model):\n    from django.conf import settings\n    return model.objects.{}.count()\n"
    changed = "filter(**getattr(settings, 'ONLY', {}))"
    tests = TESTS.replace("cheap(5).count(), 1", "counted(Item), 2").replace("Item, cheap", "Item, counted")
    site.commit({"site/shop/tests.py": tests, "site/shop/models.py": MODELS + counting.format("all()")})
    site.write({"site/shop/models.py": MODELS + counting.format(changed)})
    site.env["AUDITION_COMPARE_SECONDS"] = "0"
    assert site.audition("review").code == 0
    code = """
        from django.test import override_settings

        class Shelf(models.Model):
            item = models.ForeignKey(Item, on_delete=models.CASCADE)
            height = models.IntegerField()

        Shelf.objects.create(item=Item.objects.first(), height=2)
        with override_settings(ONLY={"height": 3}):
            counted(Shelf)
    """
    review = site.audition("try", code)
    (tried,) = review["candidates"][0]["tried"]
    assert (review.code, tried["current"], tried["candidate"]) == (1, "1", "0"), tried
    assert site.audition("answer", "after").code == 0
    site.write({"site/shop/test_later.py": TESTS.replace("cheap(5).count(), 1", "Item.objects.all().delete()[0], 2")})
    python(site, "manage.py", "test", "shop.tests", "shop.test_later")  # the test of it leaves no model behind
