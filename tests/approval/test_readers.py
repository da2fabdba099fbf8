"""Commands that only read run unasked, and no grant covers a worse use than the one that was shown."""

import pytest

from tests.support.desk import git, sh, tree
from tests.support.sandbox import SECRET, Asked


@pytest.fixture(autouse=True)
def repository(project):
    for name, text in {"a.txt": "one\ntwo\n", "src/b.py": "DB=1\n", "api/.env": f"DB={SECRET}\n"}.items():
        project.write(name, text)
    project.write(".gitignore", ".env\n")
    git(project.root, "init")
    git(project.root, "add", ".")
    git(project.root, "commit", "-m", "First")
    project.write("a.txt", "one\ntwo\nthree\n")


def statuses(project, *commands, **options):
    return [result.status for result in project.turn(*map(sh, commands), "Done.", **options).results]


@pytest.mark.parametrize("plan", [False, True])
@pytest.mark.parametrize(
    "command",
    [
        "ls -la",
        "cat a.txt | head -1; echo ---; wc -l src/*.py",
        "sed -n 1,5p a.txt",
        "find . -name '*.py' -not -path './.git/*' 2>/dev/null",
        "cd src && grep -rn DB .",
        "grep -r --include='*.py' DB= .",
        "rg DB=",
        "test -f a.txt && { rg DB= -t js || true; }",
        "git status -s && git diff && git log --oneline -5",
        "git branch --list; git stash list; git show HEAD:a.txt",
    ],
)
def test_a_reader_runs_unasked(project, command, plan):
    assert statuses(project, command, plan=plan) == ["ok"]


@pytest.mark.parametrize("plan", [False, True])
@pytest.mark.parametrize(
    "command",
    [
        "sed -i s/one/1/ a.txt",
        "sed -n '1w made' a.txt",
        "sed -n '1e touch made' a.txt",
        "find . -name a.txt -delete",
        "find . -exec touch made ';'",
        "find . -fprint made",
        "sort -o made a.txt",
        "uniq a.txt made",
        "rg --pre touch DB",
        "git diff --output=made",
        "git -c core.pager='touch made' log",
        "git branch made",
        "git stash",
        "cat a.txt > made",
        "LD_PRELOAD=x ls",
        "cat api/.env",
        "cat api/.e*",
        "ls ..",
        "grep -r DB= .",
        "rg -uu DB=",
        "diff -rN api src",
    ],
)
def test_what_may_write_run_or_show_a_secret_does_not(project, command, plan):
    before = tree(project.root)
    assert (statuses(project, command, plan=plan), tree(project.root)) == (["rejected"], before)


def test_a_file_named_like_an_option_is_seen(project):
    project.write("-delete", "")
    assert statuses(project, "find *") == ["rejected"]


def test_readers_ask_when_reads_do(project):
    assert statuses(project, "ls", "cat a.txt", approve_reads=False) == ["rejected"] * 2


def test_a_repository_whose_settings_start_a_program_asks(project):
    git(project.root, "config", "core.fsmonitor", "touch made")
    assert (statuses(project, "git status"), (project.root / "made").exists()) == (["rejected"], False)


def test_git_does_not_show_a_tracked_secret(project):
    git(project.root, "add", "-f", "api/.env")
    commands = ["git diff --cached", "git grep DB", "git show :api/.env", "git diff --cached --stat"]
    assert statuses(project, *commands) == ["rejected"] * 3 + ["ok"]


def test_an_allowed_grep_does_not_reach_a_secret(project):
    assert statuses(project, "grep -r DB= .", "grep -rz DB= .", allow=["grep"]) == ["rejected"] * 2


def test_a_search_that_reaches_a_secret_cannot_grant_it(project):
    statuses(project, "grep -r DB= .", approver=(asked := Asked("always")))
    assert (asked[0].rules, statuses(project, "cat api/.env")) == ([], ["rejected"])


@pytest.mark.parametrize(
    ("shown", "worse"),
    [
        ("sed -n 1,5p ../other.txt", "sed -i s/a/b/ a.txt"),
        ("sed s/a/b/ a.txt", "sed s/a/b/ a.txt -i"),
        ("find .. -maxdepth 1 -name x", "find . -name a.txt -delete"),
        ("git branch --list --no-color", "git branch -D master"),
        ("git stash list --oneline", "git stash drop"),
        ("git commit --allow-empty -m x", "git commit --amend -m x"),
        ("rm -f x", "rm -f x a.txt"),
    ],
)
def test_a_grant_covers_no_worse_use(project, shown, worse):
    asked = Asked("always")
    statuses(project, shown, approver=asked)
    assert (len(asked), statuses(project, shown)[0] != "rejected", statuses(project, worse)) == (1, True, ["rejected"])


def test_an_allowed_commit_takes_its_message_from_a_here_document(project):
    git(project.root, "config", "user.name", "Ada")
    git(project.root, "config", "user.email", "ada@example.invalid")
    command = """git commit -am "$(cat <<'EOF'\nCount to three\n\nNot $(touch made).\nEOF\n)\""""
    assert statuses(project, command, allow=["git commit"]) == ["ok"]
    assert git(project.root, "log", "-1", "--format=%b").strip() == "Not $(touch made)."


@pytest.mark.parametrize("rule", ["rm -rf", "rm --force -R", "Bash(rm -rf:*)", "Bash(rm *)", "rm * src", "rm -rf *"])
def test_a_deny_rule_holds_in_any_spelling(project, rule):
    assert statuses(project, "rm --recursive --force src", deny=[rule], approve="all") == ["rejected"]


def test_a_rule_that_cannot_match_is_named(project):
    ran = project.turn("Done.", deny=["Read(./.env)", "git push"], allow=["npm * build"])
    useless = [notice.cause.data["rule"] for notice in ran.of("notice") if notice.cause.kind == "useless_rule"]
    assert sorted(useless) == ["Read(./.env)", "npm * build"]
