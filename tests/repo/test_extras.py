"""What scratch gets beyond the git tree."""

import shutil

from audition.repo import ignored

FILE_URLS = ("-c", "protocol.file.allow=always")


async def test_ignored_data_comes_without_environments_secrets_or_litter(user):
    user.commit({".gitignore": "data/\nlogs/\n*.db\n*.log\n.env\n.venv\n.*cache\n__pycache__\nasked.cfg\n"})
    wanted = {"data/deep/cases.txt", "data/.hidden", "cases.db", "tests/sample.log", "untracked/inner.db"}
    unwanted = [".venv/pyvenv.cfg", "data/node_modules/x.js", ".env", "data/.env", ".ruff_cache/x", "logs/out", "a.log"]
    user.write(dict.fromkeys([*wanted, *unwanted, "asked.cfg", "untracked/file.txt", "pkg/__pycache__/b.pyc"], "x"))
    async with user.scratch(asked=["asked.*"]) as (there, extras):
        assert (extras.ignored, extras.paths, extras.left_out) == (wanted, {*wanted, "asked.cfg"}, ())
        assert {path for path in (*wanted, *unwanted) if (there.root / path).exists()} == wanted
        assert (there.root / "logs").is_dir()
    async with user.scratch(asked=[".env"]) as (there, _):
        assert there.read(".env") == "x"


async def test_logs_leave_the_tree_alone_and_data_does_not(user):
    user.commit({".gitignore": "*.db\n*.log\n"})
    trees = []
    for files in ({"cases.db": "1", "run.log": "1"}, {"run.log": "2"}, {"cases.db": "2"}):
        user.write(files)
        async with user.opened() as (_, _, extras):
            trees.append(await extras.laid_over(extras.snapshot.tree))
    assert trees[0] == trees[1] != trees[2]


async def test_stored_files_survive_a_cleaner_and_do_not_pile_up(user):
    user.commit({".gitignore": "*.db\n"})
    for text in "123":
        user.write({"cases.db": text})
        async with user.opened() as (_, pool, _):
            objects = pool.file_store.objects
    assert len(list(objects.glob("??/*"))) == 2
    shutil.rmtree(objects)
    async with user.scratch() as (there, _):
        assert there.read("cases.db") == "3"


async def test_what_is_too_large_is_named_unless_it_is_asked_for(user, monkeypatch):
    monkeypatch.setattr(ignored, "DATA_LIMIT", ignored.Size(3, 100))
    user.commit({".gitignore": "many/\n*.bin\n"})
    user.write({"big.bin": "x" * 101, "small.bin": "x", **{f"many/{number}": "" for number in range(4)}})
    async with user.opened() as (_, _, extras):
        assert (extras.paths, extras.left_out) == ({"small.bin"}, ("big.bin", "many/"))
    async with user.opened(asked=["many"]) as (_, _, extras):
        assert (len(extras.paths), extras.left_out) == (5, ("big.bin",))


async def test_a_commit_gets_submodules_as_its_gitlinks_name_them(user):
    inner, library = user.another("inner", {"deep.py": "old"}), user.another("library", {"lib.py": "old", "same": ""})
    library.git(*FILE_URLS, "submodule", "add", str(inner.root), "inner")
    library.commit({".gitignore": "*.so\n"})
    user.git(*FILE_URLS, "submodule", "add", str(library.root), "vendor")
    user.git(*FILE_URLS, "submodule", "update", "--init", "--recursive")
    user.commit()
    user.at(user.root / "vendor").commit({"lib.py": "new"})
    user.write({"vendor/inner/deep.py": "new", "vendor/added.py": "new", "vendor/built.so": "built"})
    for committed, text in ((False, "new"), (True, "old")):
        async with user.scratch(committed=committed) as (there, extras):
            assert there.read("vendor/lib.py") == there.read("vendor/inner/deep.py") == text
            assert ((there.root / "vendor/added.py").exists(), there.read("vendor/built.so")) == (
                not committed,
                "built",
            )
            assert there.git("status", "--porcelain") == ""
            assert await extras.uncommitted("HEAD") == ("vendor/added.py", "vendor/inner/deep.py", "vendor/lib.py")


async def test_filtered_files_have_the_real_content_of_the_tree(user):
    for direction in ("clean", "smudge"):  # as with LFS, what git stores is not what the tests read
        user.git("config", f"filter.store.{direction}", "tr a-z n-za-m")
    user.commit({".gitattributes": "*.bin filter=store\n", "edited.bin": "old", "same.bin": "same", "typed.bin": "old"})
    user.write({"edited.bin": "new"})
    async with user.opened(unsaved={"typed.bin": b"typed"}) as (repo, pool, extras):
        head = await repo.resolve("HEAD^{tree}")
        assert await extras.uncommitted(head) == ("edited.bin", "typed.bin")
        for tree, expected in ((extras.snapshot.tree, "new same typed"), (head, "old same old")):
            async with pool.lease(await extras.laid_over(tree, committed=tree == head)) as scratch:
                assert " ".join(file.read_text() for file in sorted(scratch.tree.glob("*.bin"))) == expected
                assert user.at(scratch.tree).git("status", "--porcelain") == ""
