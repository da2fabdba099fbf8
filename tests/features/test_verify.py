"""What the model hears after a write."""

import pytest

from tests.support.desk import edit, write

GOOD = {
    "a.py": "\ufeffdef f():\r\n    return '\\d'\r\n",
    "new.py": "type Pair[T] = tuple[T, T]\n",
    "a.json": '\ufeff{"a": [1, "//"]}',
    "empty.json": "",
    "tsconfig.build.json": '{\n  // why\n  "paths": {"@/*": ["src/*",],}, /* end */\n}',
    "a.toml": "\ufeff[a]\r\nb = 1\r\n",
    "a.yaml": "a: !Ref b\n---\nc: ${{ x }}\n",
    "chart.yml": "{{- if .on }}\na: {{ .b }}\n{{- end }}\n",
    "a.js": "const a = <b c={1}>d</b>;",
    "a.ts": "const a = <number>b satisfies C;",
    "a.tsx": "const a = (b: B) => <c>{b}</c>;",
    "a.go": "package a\n\nfunc f[T any](x T) {}",
    "a.rs": "fn f() { let Some(a) = b else { return }; }",
    "A.java": "record A(int b) {}",
    "a.c": "#include <stdio.h>\nint main(void) { return 0; }",
    "macros.c": "API_EXPORT int CALLBACK f(void) UNUSED;",
    "a.h": "namespace a { template <class T> class B {}; }",
    "a.cpp": "auto f = [](int a) { return a; };",
    "a.cs": "namespace A;\nclass B { int C => 1; }",
    "a.rb": "def f = 1",
    "a.php": "<p><?php echo 1; ?></p>",
    "a.sh": "for a in b; do echo $a; done",
    "operator.sh": 'for a in b; do [ "$op" "$a" ] || continue; done',
    "local.c": "#define local static\n\n\n\nlocal void f(char *a) {}",
    "ampersand.jsx": 'const a = b && <a href="?c=1&d=2">R&D &amp; more</a>;',
    "types.ts": 'export type * from "a";\ninterface A<in out T, out U> {}\nlet b: import("a").B<C & D>[];',
    "a.txt": "def (",
    "deep.json": "[" * 5_000 + "]" * 5_000,
}
BAD = {
    "a.py": "x = 1\ndef f(:\n",
    "B.PY": "x = 1\nreturn x\n",
    "package.json": '{\n// no comments here\n"a": 1}',
    "tsconfig.json": '{ /* a */\n"a": 1 "b": 2}',
    "a.toml": "a = 1\nb = \n",
    "a.yaml": "a: 1\nb: c: d\n",
    "a.js": "let a;\nlet b = (1;\n",
    "a.ts": "let a;\nlet b: = 1;\n",
    "a.tsx": "let a;\nlet b = (1;\n",
    "a.go": "package a\nfunc f( {}\n",
    "a.rs": "fn f() {\nlet a = ;\n}",
    "A.java": "class A {\nint a = 1\n}",
    "a.c": "int f() {\nreturn 1\n}",
    "a.cpp": "int f() {\nreturn 1\n}",
    "a.cs": "class A {\nint a = (1;\n}",
    "a.rb": "a = 1\nb = )\n",
    "a.php": "<?php\necho (1;\n",
    "a.sh": "true\nif true; then echo\n",
}
NO_TODO = "! grep -Hn TODO {file}"


def outputs(project, *replies, **options):
    ran = project.turn(*replies, approve="all", loop_detector_enabled=False, **options)
    assert [result.output for result in ran.results if result.status != "ok"] == []
    return [result.output for result in ran.results if result.tool != "read_file"]


def test_sound_files_raise_no_alarm(project):
    said = outputs(project, *(write(name, text) for name, text in GOOD.items()))
    assert len(said) == len(GOOD)
    assert [text for text in said if "syntax" in text or "check" in text] == []


def test_each_language_reports_the_line_and_the_file_stays_written(project):
    said = outputs(project, *(write(name, text) for name, text in BAD.items()))
    for (name, content), text in zip(BAD.items(), said, strict=True):
        assert f"syntax error in {name}, line 2: " in text
        assert project.read(name) == content.encode()


def test_an_old_error_is_not_reported_even_after_it_moved(project):
    project.write("a.py", "x = 1\ndef f(:\n")
    project.write("a.js", "f(1);\nlet a = (1;\n")
    moved, added = outputs(project, *edit("a.py", "x = 1", "x = 1\ny = 2"), *edit("a.js", "f(1);", "f(1);\ng(2 3);"))
    assert "syntax error" not in moved
    assert "line 2" in added
    assert "line 3" not in added


def test_an_error_that_a_write_brought_is_reported_until_it_is_mended(project):
    replies = (write("a.py", text) for text in ("def f(:", "def f(:\n# again", "x = 1", "def f(:"))
    said = outputs(project, *replies, profile="constrained")
    assert ["syntax error in a.py, line 1" in text for text in said] == [True, True, False, True]


def test_the_frontier_profile_runs_only_a_configured_command(project):
    [said] = outputs(project, write("a.py", "def TODO(:"), profile="frontier", verify=NO_TODO)
    assert "syntax error" not in said
    assert "a.py:1:def TODO" in said


def test_a_hosts_verifier_replaces_the_built_in_checks(project):
    project.write("a.py", "old\n")

    def verifier(path, content):
        return [f"{path.name}:{number} says {word}" for number, word in enumerate(content.decode().split())]

    [said] = outputs(project, *edit("a.py", "old", "(( old"), verifier=verifier)
    assert said.endswith("\na.py:0 says ((")
    assert "syntax error" not in said


def test_a_verifier_that_raises_does_not_fail_the_write(project):
    [said] = outputs(project, write("a.py", "x"), verifier=lambda path, content: 1 / 0)
    assert "ZeroDivisionError" in said


def test_a_command_reports_only_new_lines(project):
    project.write("src/a.txt", "one\ntwo\nTODO old\n")
    same, added, again = outputs(
        project,
        *edit("src/a.txt", "one", "1\n1"),
        *edit("src/a.txt", "two", "TODO new\ntwo"),
        *edit("src/a.txt", "two", "2"),
        verify=NO_TODO,
    )
    assert "nothing new" in same
    assert "src/a.txt:3:TODO new" in added
    assert "src/a.txt:3:TODO new" in again
    assert "src/a.txt:5:TODO old" not in added + again


def test_a_check_of_the_whole_project_is_compared_with_its_first_run(project):
    project.write("old.txt", "TODO old\n")
    first, second = outputs(project, write("a.txt", "x"), write("b.txt", "TODO new"), verify="! grep -H TODO *.txt")
    assert "old.txt:TODO old" in first
    assert "b.txt:TODO new" in second
    assert "TODO old" not in second


def test_commands_go_by_glob(project):
    globs = {"*.{ts,tsx}": "echo ts {file} >> ../ran", "src/**/*.rs": "echo rs {file} >> ../ran"}
    outputs(project, *(write(name, "") for name in ("d/a.tsx", "src/a.rs", "b.rs", "c.txt")), verify_by_glob=globs)
    assert project.read("../ran") == b"ts d/a.tsx\nrs src/a.rs\n"


@pytest.mark.parametrize("placeholder", ["{file}", '"{file}"', "'{file}'"])
def test_the_path_is_data(project, placeholder):
    names = ["a b; touch extra", "$(touch extra)'\"`touch extra`", "-n", "*"]
    said = outputs(project, *(write(name, "seen") for name in names), verify=f"cat {placeholder} | rev; false")
    assert [text.splitlines()[-1] for text in said] == ["nees"] * len(names)
    assert not (project.root / "extra").exists()


def test_inside_a_longer_quote_only_a_plain_path_is_put(project):
    plain, odd = outputs(project, write("a", "x"), write("b; touch extra", "x"), verify="sh -c 'ls {file}; false'")
    assert plain.endswith("(exit 1):\na")
    assert "did not run" in odd
    assert not (project.root / "extra").exists()


def test_a_commands_output_is_capped_and_holds_no_key(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
    check = 'echo "key=$OPENAI_API_KEY."; seq 100000; false'
    [said] = outputs(project, write("a", "x"), verify=check, max_tool_output_length=1_000)
    assert "key=." in said
    assert "output truncated" in said
    assert len(said) < 1_300


def test_a_command_that_hangs_is_ended(project):
    [said] = outputs(project, write("a", "x"), verify="sleep 50", shell_timeout=0.2)
    assert "timed out" in said


@pytest.mark.parametrize("checkpoints", [True, False])
def test_after_a_formatter_an_edit_needs_no_new_read_but_a_rewrite_does(project, checkpoints):
    project.write("a.txt", "one\ntwo\nthree\n")
    read, first = edit("a.txt", "one", "1;")
    second, rewrite = edit("a.txt", "two", "2")[1], write("a.txt", "lost")
    formatter = "tr -d ';' < {file} > tmp; mv tmp {file}"
    ran = project.turn(read, first, second, rewrite, approve="edits", verify=formatter, checkpoints=checkpoints)
    assert [result.status for result in ran.results] == ["ok", "ok", "ok", "error"]
    assert "A check changed a.txt" in ran.results[1].output
    assert project.read("a.txt") == b"1\n2\nthree\n"
