"""The editor is the truth."""

import random

from tests.support.model import call

READ = call("read_file", path="a.txt")


def test_an_edit_keeps_unsaved_text_and_is_on_disk_for_the_next_command(project, model, serve):
    project.write("a.txt", "p\n")
    client = serve()
    uri = client.open("a.txt", "p\nmine\n")
    model.play(READ, call("edit_file", path="a.txt", old="p", new="q"), call("shell", command="cat a.txt"))

    client.turn(client.new_session())

    read, _, command = model.results()
    assert "mine" in read
    assert client.documents[uri] == "q\nmine\n"
    assert "q\nmine" in command
    (request,) = client.messages("workspace/applyEdit")
    assert request["params"]["edit"]["changes"][uri][0]["newText"] == "q\n"


def test_a_saved_buffer_gives_way_to_what_a_command_wrote(project, model, serve):
    project.write("a.txt", "old\n")
    client = serve()
    client.open("a.txt", "old\n")
    model.play(call("shell", command="echo fresh > a.txt"), READ)

    client.turn(client.new_session())

    assert "fresh" in model.results()[-1]


def test_a_byte_order_mark_and_line_ends_survive(project, model, serve):
    project.write("a.txt", b"\xef\xbb\xbfp\r\n")
    client = serve()
    uri = client.open("a.txt", "p\r\nmine")
    model.play(READ, call("edit_file", path="a.txt", old="p", new="q"))

    client.turn(client.new_session())

    assert client.documents[uri] == "q\r\nmine"
    assert project.read("a.txt") == b"\xef\xbb\xbfq\r\nmine"


def test_a_refused_edit_writes_nothing(project, model, serve):
    project.write("a.txt", "p\n")
    client = serve()
    client.open("a.txt", "p\nmine\n")
    client.handlers["workspace/applyEdit"] = lambda _: {"applied": False}
    model.play(READ, call("edit_file", path="a.txt", old="p", new="q"))

    client.turn(client.new_session())

    assert "editor refused" in model.results()[-1]
    assert project.read("a.txt") == b"p\n"


def test_a_late_report_of_an_earlier_edit_does_not_bring_its_text_back(project, model, serve):
    project.write("a.txt", "p\n")
    client = serve()
    document = {"uri": client.open("a.txt", "p\n"), "version": 2}
    session = client.new_session()
    model.play(READ, *(call("edit_file", path="a.txt", old=old, new=new) for old, new in ("px", "xz")), "Done.", READ)
    client.turn(session)

    client.notify("textDocument/didChange", textDocument=document, contentChanges=[{"text": "x\n"}])
    client.turn(session)

    assert "z" in model.results()[-1]


def test_any_text_becomes_any_other_in_the_buffer(project, model, serve):
    chance = random.Random(7)
    project.write("a.txt", "start\n")
    client = serve("--approve", "all")
    uri = client.open("a.txt", "start\n")
    for _ in range(25):
        text = "".join(chance.choices(["a", "a\n", "\n", "\f", "😀", "\u2028"], k=chance.randrange(6)))
        model.play(READ, call("write_file", path="a.txt", content=text))
        client.turn(client.new_session())
        assert client.documents[uri] == text == project.read("a.txt").decode()


def test_only_new_diagnostics_reach_the_model(project, model, serve):
    def problems(params):
        found = [{"line": 5 if params["settle"] else 1, "severity": "warning", "message": "was there"}]
        return {"problems": found + [{"line": 2, "severity": "error", "message": "is new"}] * params["settle"]}

    client = serve(experimental={"handrailDiagnostics": True})
    client.handlers["handrail/diagnostics"] = problems
    model.play(call("write_file", path="a.txt", content="a\n"))

    client.turn(client.new_session())

    assert "a.txt:2: error: is new" in model.results()[0]
    assert "was there" not in model.results()[0]
