"""Turns against a real llama.cpp and a real Ollama. The model cannot code, so these assert what holds for any reply."""

import json
from contextlib import closing

import psutil
import pytest

from handrail.core.messages import Prompt
from tests.support.gguf_file import TOOLS_TEMPLATE, small_model
from tests.support.outside import program
from tests.support.project import wait_for
from tests.support.real_servers import WINDOW, Relay, llama_server, ollama_server
from tests.support.wires import ask, request_of

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(600)]

# Nothing is approved, so whatever the model asks for, it can only read.
SHORT_TURN = {"prompt": "Read the file a.txt.", "max_agent_iterations": 2, "max_tokens": 48}


def assert_sound(ran, reported):
    """`reported` has the input and output tokens of each request, as the server gave them."""
    assert ran.reason in ("completed", "iteration_limit", "tool_failures", "loop"), ran.ended.message
    calls = [call.id for message in ran.of("assistant_message") for call in message.calls]
    assert sorted(result.call_id for result in ran.results) == sorted(calls)
    assert [(end.usage.input_tokens, end.usage.output_tokens) for end in ran.of("request_ended")] == reported != []
    assert (ran.ended.usage.tokens, ran.ended.usage.estimated) == (sum(map(sum, reported)), False)


def test_llamacpp(project):
    project.write("a.txt", "marrow\n")
    with llama_server() as origin:
        for profile in ("frontier", "constrained"):
            with closing(Relay(origin, "/v1/chat/completions", {"/props": None, "/v1/models": None})) as relay:
                ran = project.turn(base_url=relay.url, profile=profile, **SHORT_TURN)
            usages = [event["usage"] for event in relay.events if event.get("usage")]
            assert_sound(ran, [(usage["prompt_tokens"], usage["completion_tokens"]) for usage in usages])
            assert ran.ended.usage.cached_tokens == sum(u["prompt_tokens_details"]["cached_tokens"] for u in usages)
            assert ran.of("request_ended")[0].context_window == WINDOW
            assert ("response_format" in relay.requests[0]) == (profile == "constrained")
        error = ask(project, base_url=f"{origin}/v1", request=request_of(Prompt("word " * 2 * WINDOW))).error
        assert (error.kind, error.window) == ("context_overflow", WINDOW)


def test_ollama(project, tmp_path):
    project.write("a.txt", "marrow\n")
    with ollama_server(tmp_path) as origin:
        for name in ("smol", "plain"):
            with closing(Relay(origin, "/api/chat", {"/api/show": {"model": name}})) as relay:
                ran = project.turn(model=f"ollama/{name}", base_url=relay.origin, **SHORT_TURN)
            assert_sound(ran, [(e["prompt_eval_count"], e["eval_count"]) for e in relay.events if e.get("done")])
            assert ("format" in relay.requests[0]) == (name == "plain")
        too_long = request_of(Prompt("word " * 2 * WINDOW), window=WINDOW)
        assert ask(project, model="ollama/smol", base_url=origin, request=too_long).error.kind == "context_overflow"
        assert "ollama pull" in str(ask(project, model="ollama/absent", base_url=origin).error)


@pytest.fixture
def own_server(monkeypatch):
    monkeypatch.setenv("HANDRAIL_LLAMA_SERVER", str(program("llama/bin/llama-server")))
    arguments = ["--offline", "-t", "1", "--chat-template-file", str(TOOLS_TEMPLATE)]
    monkeypatch.setenv("HANDRAIL_LLAMA_SERVER_ARGS", json.dumps(arguments))
    monkeypatch.setenv("HANDRAIL_MAX_TOKENS", "8")
    monkeypatch.setenv("MAX_AGENT_ITERATIONS", "1")


@pytest.mark.parametrize("killed", [False, True])
def test_a_model_file_is_served_for_as_long_as_handrail_runs(project, own_server, monkeypatch, killed):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-children")
    with project.start("run", "--json", "--model", str(small_model()), "Say hi.") as process:
        seen = []
        while not seen or seen[-1]["type"] != "request_started":
            seen.append(json.loads(process.stdout.readline()))
        children = psutil.Process(process.pid).children(recursive=True)
        server = next(child for child in children if child.name() == "llama-server")
        assert "OPENAI_API_KEY" not in server.environ()
        if killed:
            process.kill()
        rest = process.stdout.read()
    assert killed or json.loads(rest.splitlines()[-1])["usage"]["outputTokens"] > 0
    assert any("Starting llama-server" in event.get("message", "") for event in seen)
    wait_for(lambda: not server.is_running())


def test_a_broken_model_file_shows_the_servers_words(project, own_server):
    project.write("broken.gguf", "not a model")
    done = project.command("run", "--model", "broken.gguf", "Hi.")
    assert (done.returncode, "could not load broken.gguf" in done.stderr, "Traceback" in done.stderr) == (
        1,
        True,
        False,
    )
