"""What the rules make of a call. Nothing here is run."""

import pytest

from handrail.approval.grants import Grant
from handrail.approval.paths import PathPolicy
from handrail.approval.policy import ApprovalPolicy
from handrail.core.ports import PreparedCall
from handrail.settings.schema import Settings
from tests.support.desk import git

ALLOW = "make lint,pytest,tail,head,cat,grep,echo,date,git status,git show,touch,env,xargs,find,sh,timeout 60 npm test"
DENY = ["rm", "git push", "chmod -R", "npm publish --force"]


@pytest.fixture
def judge(project):
    for name in ("a.txt", "sub/b.txt", ".env", ".env.example", "../app-lib/a.txt"):
        project.write(name, "x")
    git(project.root, "init")
    git(project.root, "commit", "--allow-empty", "-m", "First")
    (project.root / "sub/link").symlink_to("../../app-lib")
    places = PathPolicy(project.root, project.home, project.home / "out")
    return lambda grants=(), **settings: ApprovalPolicy(Settings(**settings), places, lambda: grants, "shell")


def plan(command):
    return PreparedCall(None, command, command=command)


@pytest.mark.parametrize(
    "command",
    [
        "make lint",
        "  make   'lint' \"-j\"2 \\\n  V=1 # a comment",
        "pytest -q 2>&1 | tail -5",
        "pytest >/dev/null 2>&1 || git status",
        "(pytest; date) && { echo done; }\ndate",
        'echo "it is $(date) in $PWD" `date`',
        "echo 'a; touch $(x) > y' é",
        "cat <(date) < a.txt",
        "CI=1 pytest",
        "env CI=1 pytest",
        "sh -c 'pytest | tail'",
        "timeout 60 npm test",
        "cd sub && cat ../a.txt",
        "cat *.txt .env.example .git/HEAD",
        "grep -r /api/ sub",
        "grep id_rsa a.txt",
        "git show HEAD@{1}:a.txt",
        "git status .vscode",
        "git show HEAD -- .vscode/settings.json",
        "touch new",
        "cat <<'END' | tail\n$(touch x)\nEND",
    ],
)
def test_runs_unasked(judge, command):
    assert judge(allow=ALLOW).concerns(plan(command)) == []


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("make lint && mkdir extra", "`mkdir extra`"),
        ("make lint; mkdir extra", "`mkdir extra`"),
        ("make lint & mkdir extra", "`mkdir extra`"),
        ("make lint\nmkdir extra", "`mkdir extra`"),
        ("make lint | mkdir extra", "`mkdir extra`"),
        ("make linter", "`make linter`"),
        ("make >/dev/null install lint", "`make install lint`"),
        ("./pytest", "`./pytest`"),
        ('echo "$(mkdir x)"', "`mkdir x`"),
        ("echo `mkdir x`", "`mkdir x`"),
        ("cat <(mkdir x)", "`mkdir x`"),
        ("env mkdir x", "`mkdir x`"),
        ("sh -c 'mkdir x'", "`mkdir x`"),
        ("timeout 60 pytest", "`timeout 60 pytest`"),
        ("PATH=. pytest", "No rule"),
        ("env PATH=. pytest", "No rule"),
        ("echo x > out", "writes out"),
        ("git show --output=.vscode/tasks.json", "may change .vscode"),
        ("echo x &>> out", "writes out"),
        ("echo x >&out", "writes out"),
        ("{ date; } 2> out", "writes out"),
        ("cat <<E > out\nx\nE", "writes out"),
        ("head ../app-lib/a.txt", "outside"),
        ("head sub/link/a.txt", "outside"),
        ("head sub/l*/a.txt", "outside"),
        ("head ~/anything", "outside"),
        ("cat < ../app-lib/a.txt", "outside"),
        ("cd .. && pytest", "outside"),
        ("cd sub && head link/a.txt", "outside"),
        ("cd nowhere; head ../app-lib/a.txt", "outside"),
        ("pytest --junitxml=../r.xml", "outside"),
        ("grep -f../app-lib/a.txt a.txt", "outside"),
        ("cat .env", "secrets"),
        ("cat .e*", "secrets"),
        ("git show HEAD:.env", "secrets"),
        ("grep -rn KEY .", "secrets"),
        ("touch .git/hooks/pre-commit", "in .git"),
        ("cat $FILE", "cannot be told"),
        ("cat $(echo a.txt)", "cannot be told"),
        ("cat {a,..}/x", "cannot be told"),
        ("echo a.txt | xargs cat", "cannot be told"),
        ("echo date | sh", "cannot be told"),
        ("echo ${x:-`mkdir x`}", "cannot be told"),
        ("echo $((x))", "cannot be told"),
        ("cat <<E\n`mkdir x`\nE", "cannot be told"),
        ("echo a\n\\mkdir x", "cannot be told"),
        ("cat <<-E | cat <<'E'\n$(mkdir x)\nE\n\tx\n\tE", "cannot be told"),
        ("echo 'open", "cannot be told"),
        ("PATH=.; pytest", "cannot be told"),
        ("cd && pytest", "cannot be told"),
        ("for f in a; do echo $f; done", "cannot be told"),
        pytest.param("(" * 5000 + "date" + ")" * 5000, "cannot be told", id="deep"),
        pytest.param("date;" * 30_000, "cannot be told", id="long"),
    ],
)
def test_asks(judge, command, reason):
    assert reason in " ".join(concern.reason for concern in judge(allow=ALLOW).concerns(plan(command)))


@pytest.mark.parametrize(
    "command",
    [
        "rm x",
        "A=1 B='2 3' rm x",
        "X=rm; $X x",
        "(cd sub && { rm x; })",
        "/bin/rm x",
        "'r'\\m x",
        "r\\\nm x",
        "env -i A=1 -u B rm x",
        "env -S 'rm x'",
        "sudo -u root nice -n 5 timeout -s KILL 5s rm x",
        "command rm x",
        "time rm x",
        "ls | xargs -n 1 -I {} rm {}",
        r"find . -name '*.o' -exec rm {} \;",
        "bash -o pipefail -lc 'true; rm x'",
        "eval 'rm x'",
        "sh ./rm -c true",
        "echo rm x | sh",
        "bash <<E\nrm x\nE",
        "cat <<E\n`rm x`\nE",
        "echo $(rm x)",
        "x=$(rm x)",
        "export x=`rm x`",
        "echo `date` `rm x`",
        "for f in *; do if true; then rm $f; fi; done",
        "f() { rm x; }; f",
        "trap 'rm x' EXIT",
        "rm x; echo 'open",
        "a#b 'c' | r$'m' x",
        "git -C sub -c a=b --no-pager push origin",
        "git >/dev/null push",
        "uv run --quiet git push",
        "chmod -vR 700 .",
        "npm publish pkg --force",
    ],
)
def test_deny_sees_through_and_beats_everything(judge, command):
    assert "forbids" in judge(deny=DENY, allow=DENY, approve="all").refusal(plan(command)).text


@pytest.mark.parametrize("command", ["$TOOL x", "git $VERB", "/bin/r? x", 'sh -c "$CODE"', r"$'\x72m' x"])
def test_a_command_that_may_be_denied_never_runs_unasked(judge, command):
    assert "plainly" in judge(deny=DENY, approve="all").refusal(plan(command)).text
    assert any(
        "deny rule" in each.reason for each in judge(deny=DENY, auto_approve_tools="shell").concerns(plan(command))
    )


@pytest.mark.parametrize(
    "command",
    [
        "echo rm x",
        "rmdir x",
        "git rm x",
        "git commit -m push",
        'git commit -m "$(date) push"',
        "sudo grep rm x",
        "command -v rm",
        "chmod 700 x",
        "npm publish",
        "for f in *; do echo rm $f; done",
        '"$VENV/bin/pytest" -q',
        "cat > notes <<'E'\nrm x\nE",
    ],
)
def test_deny_spares_other_commands(judge, command):
    assert judge(deny=DENY, approve="all").refusal(plan(command)) is None


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("git add -u sub | tail -3", ["command only: git add -u …"]),
        ("git -C sub gc", ["command only: git -C sub gc"]),
        ("cd sub && npm run build -- --watch", ["command: npm run build"]),
        ("python -m pytest -q", ["command: python -m pytest"]),
        ("python -c 'print(1)'", ["command: python -c 'print(1)'"]),
        ("rm -r sub", ["command only: rm -r sub"]),
        ("PYTHONPATH=src pytest -q", ["command: PYTHONPATH=src pytest"]),
        ("pytest $ARGS", ["exact command: pytest $ARGS"]),
    ],
)
def test_the_offered_rules_are_narrow_and_enough(judge, command, rules):
    grants = [concern.grant for concern in judge().concerns(plan(command))]
    assert list(map(str, grants)) == rules
    assert judge(grants).concerns(plan(command)) == []


@pytest.mark.parametrize(
    ("settings", "unasked"),
    [
        ({"approve": "edits"}, []),
        ({"approve": "edits", "allow": "date"}, ["date > out"]),
        ({"approve_commands": True}, ["mkdir x"]),
        ({"auto_approve_tools": "shell"}, ["mkdir x", "date > out", "cat $F"]),
        ({"approve": "all"}, ["mkdir x", "date > out", "cat $F", "date > ../out", "date > .git/x", "cat .env"]),
    ],
)
def test_each_setting_opens_only_what_it_names(judge, settings, unasked):
    commands = ["mkdir x", "date > out", "cat $F", "date > ../out", "date > .git/x", "cat .env"]
    assert [command for command in commands if not judge(**settings).concerns(plan(command))] == unasked


def test_a_grant_to_read_a_folder_is_none_to_change_it(judge, project):
    granted = judge([Grant("read", str(project.root.parent / "app-lib"))], allow=ALLOW, approve="edits")
    assert not granted.concerns(plan("head ../app-lib/a.txt"))
    assert granted.concerns(plan("touch ../app-lib/a.txt"))
    assert granted.concerns(plan("head ../app-lib-2/a.txt"))
