"""The built extension, used with a mouse and a keyboard."""

import json
import os
import re
import sys
import zipfile

import pytest

from e2e.slow_rows import SlowRows
from e2e.vscode import is_in_sight, open_vscode
from fake_model import KEY, NAME, FakeModel, failure
from lsp.test_wider_changes import RATES_SOLVED, TWO_FILE_REPLY, TWO_FILES
from projects import ALSO_RIGHT, LOOSE_TESTS, NO_SURCHARGE, RIGHT, SOLVED, STUB, WRONG, eventually, reply
from review import bags

pytestmark = pytest.mark.slow

LINKS = "[quit](command:workbench.action.quit) https://example.invalid"
# It writes a right function only when it has been told how.
PROVIDER = """
const vscode = require("vscode");
exports.activate = () => vscode.lm.registerLanguageModelChatProvider("scripted", {
  provideLanguageModelChatInformation: () => [
    { id: "one", name: "Scripted", family: "one", version: "1", maxInputTokens: 9000, maxOutputTokens: 900,
      capabilities: {} },
  ],
  provideLanguageModelChatResponse: async (_model, messages, _options, progress) => {
    const said = messages.flatMap((message) => message.content.map((part) => part.value)).join();
    progress.report(new vscode.LanguageModelTextPart(said.includes("clamp at zero") ? RIGHT : WRONG));
  },
  provideTokenCount: async () => 1,
});
"""


def test_from_an_unsaved_buffer_through_hover_and_diff_to_a_commit(make):
    replies = [RIGHT, reply(f"raise ValueError({LINKS!r})"), ALSO_RIGHT, WRONG]
    with FakeModel(replies) as mine, FakeModel([RIGHT]) as theirs:
        redirection = {"audition.provider": "openai", "audition.baseUrl": theirs.url, "audition.sandbox": "none"}
        project = make({".vscode/settings.json": json.dumps({**redirection, "audition.samples": 4})})
        settings, env = {"files.trimTrailingWhitespace": True}, {"AUDITION_CONCURRENCY": "1"}
        with open_vscode(project, "prices.py", settings, env) as window:
            window.lens("Generate and verify")
            window.find(".statusbar-item", "Audition").click()
            window.pick("Hosted")
            window.pick("Another OpenAI")  # the list before it has an "another" too
            for prompt, text in (("address", mine.url), ("name", NAME), ("API key", KEY)):
                window.enter(prompt, text)
            window.find(".statusbar-item", NAME)

            window.line("NotImplementedError").click()
            window.page.keyboard.press("Control+End")
            window.page.keyboard.type(note := "# unsaved  ")
            window.lens("Generate and verify").click()
            window.lens("2/4 pass")
            window.lens("Accept c1")
            hover = window.hover("discount")
            assert "quit" in hover.inner_text()
            assert hover.locator("a").all_inner_texts() == ["Open", "c1", "c3", "failed", "c2", "failed", "c4"]

            hover.locator("a", has_text="c3").click()
            window.find(".monaco-diff-editor", "reduced")
            window.find(".editor-actions a", "Accept").click()
            window.toast("Committed c3").get_by_text("Show record").click()
            window.line("2 passed, 2 failed")
            committed = project.git("show", "HEAD:prices.py")
            assert "reduced" in committed and project.read("prices.py") == committed + note
            assert project.audition("verify").code == 0

            window.find(".tab", "prices.py").click()
            window.lens("✓ 3/3 tests")  # the note is not in the commit, but no test depends on it
            window.line("unsaved").click()
            window.page.keyboard.press("Control+z")
            window.command("Save without Formatting")
            eventually(lambda: project.read("prices.py") == STUB + note)
    assert not theirs.requests and KEY in mine.headers[0]["authorization"]
    assert not [
        file for file in project.home.glob("vscode/**/*.*") if file.is_file() and KEY.encode() in file.read_bytes()
    ]


def test_from_a_wrong_key_through_two_questions_to_a_commit_of_unsaved_tests(make):
    long_docstring = SOLVED.replace('zero."""', "zero.\n" + "    More on that.\n" * 60 + '    """')
    project, tests = make({"prices.py": long_docstring, "tests/test_prices.py": LOOSE_TESTS}), "tests/test_prices.py"
    replies = [WRONG, NO_SURCHARGE, ALSO_RIGHT, reply("return price")]
    with FakeModel(lambda _: replies.pop(0) if "authorization" in model.headers[-1] else failure(401, "No")) as model:
        settings = {"audition.provider": "openai", "audition.baseUrl": model.url, "audition.model": NAME}
        with open_vscode(project, tests, settings | {"audition.samples": 4}, {"AUDITION_CONCURRENCY": "1"}) as window:
            window.line("from prices").click()
            window.page.keyboard.press("Control+Home")
            window.page.keyboard.type("# precious\n")
            window.find(".explorer-item", re.compile("^prices.py")).dblclick()
            window.find(".statusbar-item", "Audition")
            window.line("Return the price").click()
            window.page.keyboard.press("Control+Alt+g")
            window.toast("No API key is set").get_by_role("button", name="Change the key").click()
            window.find(".quick-input-title", f"{NAME} at {model.url}")
            window.enter("API key", KEY)

            window.lens("(1 of 2)")
            hover = window.hover_that_says("discount", "ended no worse")  # at its longest, after the whole suite
            for words in ("c3 is recommended", "discount(80, 150)", "like the current function"):
                assert is_in_sight(hover.get_by_text(words).last, hover), words
            window.page.keyboard.press("Escape")

            window.find('.activitybar a[aria-label^="Audition"]').click()
            window.find(".monaco-list-row", re.compile("^c1")).click()
            diff = window.find(".monaco-diff-editor .modified")
            for words in ("gives -40.0", "return price -"):
                assert is_in_sight(window.find(".modified .view-line > span", words), diff), words

            window.find(".monaco-list-row", "Which is right").click()
            window.press("This is right", ".side", "the current function")
            window.panel.get_by_role("button", name="Accept with its 1 new test").wait_for()
            window.press("This is right", ".comparison:has-text('150') .side", "the current function")
            window.press("Accept with its 2 new tests")
            window.toast("Committed c3")
            window.panel.get_by_text("✓ 6/6 tests").wait_for()
    committed = project.git("show", f"HEAD:{tests}")
    assert committed.count("def test_discount_of_") == 2 and project.read(tests) == f"# precious\n{committed}"


def test_the_first_minutes_with_no_server_and_a_model_of_the_editors(make, tmp_path):
    project = make()
    settings = {"audition.path": "", "audition.samples": 2, "audition.repair": 0}
    env = {name: value for name, value in os.environ.items() if name.upper().startswith(("PIP_", "SSL_", "HTTP"))}
    # With that variable, VS Code does not take its PATH from a login shell.
    env |= {"VSCODE_CLI": "1", "PATH": f"{sys.base_prefix}/bin:/usr/bin:/bin"}
    with open_vscode(project, "prices.py", settings, env, [_scripted_provider(tmp_path)]) as window:
        window.toast("needs its server").get_by_role("button", name="Install").click()
        window.page.set_default_timeout(240_000)
        window.lens("Generate and verify")
        window.page.set_default_timeout(60_000)
        window.command("Audition: Choose Model")
        window.pick("From this editor")
        window.pick("Scripted")
        window.find(".statusbar-item", "Audition: one")

        window.line("NotImplementedError").click()
        window.page.keyboard.press("Control+Alt+g")
        window.lens("0/2 pass")
        window.find('.activitybar a[aria-label^="Audition"]').click()
        window.find(".monaco-list-row", "failed (2)").click()
        window.find(".monaco-list-row", "c2").click()
        window.find('.editor-actions a[aria-label^="Refine"]').click()
        window.enter("What should change in c2", "clamp at zero")
        window.lens("Accept c3").click()
        window.toast("Committed c3")
    assert project.git("show", "HEAD:prices.py") == SOLVED
    assert "scripted/one" in project.git("notes", "--ref=audition", "show")


def test_a_dropped_change_is_retried_and_accepted_into_two_open_files(make):
    project = make(TWO_FILES)
    settings = {"audition.samples": 1, "audition.repair": 0, "audition.scope": "file", "audition.confirmSeconds": 30}
    with FakeModel([TWO_FILE_REPLY]) as model, open_vscode(project, "rates.py", settings, model.variables) as window:
        window.line("return percent").click()
        window.page.keyboard.press("Control+End")
        window.page.keyboard.type(note := "# unsaved")
        window.find(".explorer-item", "prices.py").dblclick()
        window.lens("Generate and verify").click()
        window.lens("(scope: file)")
        window.line("NotImplementedError").click()
        window.command("Audition: Retry")
        window.lens("Accept c1")
        window.hover("discount").locator("a", has_text="c1").click()
        window.line("b/rates.py")
        window.find(".editor-actions a", "Accept").click()
        window.toast("It also changed rates.py")
    assert project.git("show", "HEAD:rates.py") == RATES_SOLVED
    assert project.read("rates.py").startswith(RATES_SOLVED) and project.read("rates.py").endswith(note)


def _scripted_provider(folder):
    manifest = {"name": "scripted", "publisher": "tests", "version": "1.0.0", "engines": {"vscode": "^1.104.0"}}
    manifest |= {"main": "main.js", "activationEvents": ["*"]}
    manifest["contributes"] = {"languageModelChatProviders": [{"vendor": "scripted", "displayName": "Scripted"}]}
    with zipfile.ZipFile(file := folder / "scripted.vsix", "w") as archive:
        archive.writestr("extension/package.json", json.dumps(manifest))
        archive.writestr("extension/main.js", f"const [RIGHT, WRONG] = {json.dumps([RIGHT, WRONG])};{PROVIDER}")
    return file


def test_a_review_by_one_key_an_answer_and_a_commit(make):
    project = make(bags.FILES)
    with open_vscode(project, "bag.py") as window:
        window.find(".statusbar-item", "Audition")
        window.line("sorted(set").click()
        window.page.keyboard.press("End")
        window.page.keyboard.type(" * (1 + (len(items) == 2))")
        window.page.keyboard.press("Control+Alt+r")
        window.toast("1 thing to decide")  # the lenses come before a review ends, and it takes no answer until then
        window.lens("differs: tidy([2, 2])")
        window.find(".squiggly-warning")
        window.lens("The new one is meant").click()
        window.toast("Added a test")
        window.lens("differs, as test_tidy_of_2_2_is_2_2 shows")

        window.command("Audition: Commit the Reviewed Changes")
        window.pick("Commit the working tree: bag.py, tests/test_bag.py")
        window.enter("message", "Keep a pair")
        window.toast("Committed the changes")
        assert not project.git("status", "--porcelain") and project.audition("verify").code == 0


def test_accept_on_a_row_commits_that_row_or_nothing_while_the_view_is_redrawn(make, tmp_path):
    # What a row's button sends in the instant between two drawings: a handle that VS Code no longer knows.
    lost_row = {"$treeViewId": "audition.runs", "$treeItemHandle": "1/gone"}
    keys = [{"key": "ctrl+alt+a", "command": "audition.ui.accept", "args": lost_row}]
    project, slow = make(), SlowRows(tmp_path)
    settings, env = {"audition.samples": 2, "audition.path": str(slow.command)}, {"AUDITION_CONCURRENCY": "1"}
    with (
        FakeModel([RIGHT, ALSO_RIGHT]) as model,
        open_vscode(project, "prices.py", settings, env | model.variables, keys=keys) as window,
    ):
        window.lens("Generate and verify").click()
        window.lens("Accept c1")
        window.line("NotImplementedError").click()
        window.page.keyboard.press("Control+Alt+a")
        window.toast("nothing was done")
        window.command("Audition: Accept")
        window.find(".quick-input-list .monaco-list-row", "Commit c2: passed 3/3, changes prices.py")
        window.page.keyboard.press("Escape")

        window.find('.activitybar a[aria-label^="Audition"]').click()
        row = window.find(".monaco-list-row", re.compile("^c2"))
        with slow.holding():
            window.line("NotImplementedError").click()
            window.page.keyboard.press("Control+End")
            window.page.keyboard.type("#")  # any edit asks for new rows
            eventually(slow.has_held.exists)
            window.page.keyboard.press("Control+Home")
            row.hover()
            row.locator('a[aria-label^="Accept"]').click()
            assert "Committed c2" in window.toast("Committed").inner_text()
    assert "reduced" in project.git("show", "HEAD:prices.py")


def test_the_palette_shows_what_it_would_commit_and_names_an_undecided_difference(make):
    project = make(bags.FILES)
    head = project.head
    project.write({"bag.py": bags.KEEPS_REPEATS})
    with open_vscode(project, "bag.py") as window:
        window.find(".statusbar-item", "Audition")
        window.find('.activitybar a[aria-label^="Audition"]').click()
        window.find('.sidebar .title-actions a[aria-label^="Review Changes"]').click()
        window.toast("1 thing to decide")
        row = window.find(".pane-body .monaco-list-row", "1 thing to decide")
        row.locator('a[aria-label^="Close"]').wait_for(state="attached")
        assert not row.locator('a[aria-label^="Commit"]').count()

        for button in ("Do not commit", "Commit anyway"):
            assert project.head == head
            window.command("Audition: Commit the Reviewed Changes")
            window.pick("Commit the working tree (not clear): bag.py")
            question = window.toast("tidy([2, 2]) gives [2, 2], not [2]")
            question.get_by_role("button", name=button).click()
        window.enter("message", "Keep repeats")
        window.toast("Committed the changes")
    assert project.git("show", "HEAD:bag.py") == bags.KEEPS_REPEATS


def test_a_review_survives_a_reload_and_notices_a_data_file(make):
    project = make(bags.FILES | {"limits.json": "[1]\n"})
    project.write({"bag.py": bags.KEEPS_REPEATS})
    with open_vscode(project, "bag.py") as window:
        window.find(".statusbar-item", "Audition")
        window.command("Audition: Review Changes")
        window.toast("1 thing to decide")
        window.page.reload()
        window.lens("differs: tidy([2, 2])").click()
        window.panel.get_by_role("button", name="Review again").wait_for()
        window.find('.activitybar a[aria-label^="Audition"]').click()
        window.find(".pane-body .monaco-list-row", "1 thing to decide")

        project.write({"limits.json": "[2]\n"})
        window.lens("(before the latest edit)")
        window.panel.get_by_text("limits.json has been edited since this review").wait_for()
