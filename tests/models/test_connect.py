"""Which server a name leads to, which key goes there, and what is learned from it."""

import asyncio
import json
import socket
import ssl
import subprocess
import sys
from contextlib import closing

import pytest
import trustme

from handrail.core.messages import Usage
from handrail.errors import UsageError
from handrail.models.providers.connect import NoModelError, other_model, primary_model
from handrail.models.providers.presets import PRESETS
from handrail.system.network import proxy_for
from tests.support.model import Raw, failure
from tests.support.wires import WORDING, ask, context_of, reply_on

LLAMACPP = {
    "/v1/models": {
        "data": [{"id": "qwen", "owned_by": "llamacpp", "meta": {"n_ctx_train": 40_960, "n_params": 7 * 10**9}}]
    },
    "/props": {"default_generation_settings": {"n_ctx": 4096, "params": {"temperature": 0.8}}},
}


def connected(project, **settings):
    """Sends nothing unless it has to look for a model."""
    with WORDING.rewording():
        return asyncio.run(primary_model(context_of(project, settings)))


def sent_keys(headers):
    return [headers[name] for name in ("authorization", "x-api-key") if headers[name]]


@pytest.mark.parametrize("preset", PRESETS.values(), ids=PRESETS)
def test_a_preset_needs_only_its_own_key(project, monkeypatch, preset):
    for other in PRESETS.values():
        monkeypatch.setenv(other.key_variable, f"key-of-{other.name}")
    name = f"{preset.name}/{preset.example or 'm'}"
    endpoint = connected(project, model=name).server.endpoint
    assert (endpoint.url, endpoint.api) == (preset.url, preset.api)
    assert connected(project, model=name).cost(Usage(input_tokens=1000)) is not None

    monkeypatch.setenv(preset.url_variable, project.model.url)
    api = "chat" if preset.name == "openai" else preset.api
    assert ask(project, reply_on(api, "Hi."), model=name, base_url=None).reply.text == "Hi."
    assert project.model.requests[0]["model"] == (preset.example or "m")
    assert [key.removeprefix("Bearer ") for key in sent_keys(project.model.headers[0])] == [f"key-of-{preset.name}"]


@pytest.mark.parametrize(("name", "api"), [("m", "chat"), ("openai/gpt-4o", "responses"), ("anthropic/x", "anthropic")])
def test_a_providers_key_never_goes_to_another_address(project, monkeypatch, name, api):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "for-anthropic")
    ask(project, reply_on(api, "Hi."), model=name, api=api)
    monkeypatch.setenv("HANDRAIL_API_KEY", " for-this\r\n")
    ask(project, reply_on(api, "Hi."), model=name, api=api)
    without, with_own = map(sent_keys, project.model.headers)
    assert (without, with_own) == ([], ["for-this" if api == "anthropic" else "Bearer for-this"])
    assert project.model.requests[0]["model"] == name


@pytest.mark.parametrize(
    ("url", "api", "key"),
    [
        ("https://api.openai.com/v1/", "responses", "secret"),
        ("https://API.openai.com", "responses", "secret"),
        ("http://api.openai.com/v1", "chat", ""),
        ("https://api.openai.com.example.invalid/v1", "chat", ""),
        ("https://api.openai.com@example.invalid/v1", "chat", ""),
        ("http://localhost:11434/v1", "ollama", ""),
    ],
)
def test_a_known_providers_address_is_recognised(project, monkeypatch, url, api, key):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    endpoint = connected(project, model="m", base_url=url).server.endpoint
    assert (endpoint.api, endpoint.key) == (api, key)


def test_a_fallback_elsewhere_gets_neither_the_key_nor_the_headers(project, new_model, monkeypatch):
    groq = new_model()
    monkeypatch.setenv("HANDRAIL_API_KEY", "first")
    monkeypatch.setenv("GROQ_API_KEY", "second")
    monkeypatch.setenv("GROQ_BASE_URL", groq.url)
    project.model.default = failure(402, "Pay")
    assert project.turn(fallback_model=["org/n", "groq/x"], headers={"X-Team": "a"}).reason == "completed"
    assert [body["model"] for body in project.model.requests] == ["m", "org/n"]
    seen = [(headers["authorization"], headers["x-team"]) for headers in project.model.headers + groq.headers]
    assert seen == [("Bearer first", "a"), ("Bearer first", "a"), ("Bearer second", None)]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model": "openai/gpt-5"}, "OPENAI_API_KEY"),
        ({"model": "gpt-5"}, "--model PROVIDER/NAME"),
        ({"model": "antropic/claude"}, "Did you mean anthropic/claude"),
        ({"model": "ollama/"}, "names no model"),
        ({"model": "m", "base_url": "localhost:80"}, "not an HTTP address"),
        ({"model": "m", "base_url": "http://host:port"}, "not an HTTP address"),
        ({"model": "vllm/m", "headers": {"X": "a\r\nY: b"}}, "on one line"),
        ({"model": "vllm/m", "price_input": 1}, "price_output"),
        ({"model": "absent.gguf"}, "no model file"),
    ],
)
def test_bad_settings_name_the_way_out(project, settings, words):
    with pytest.raises(UsageError, match=words):
        connected(project, **settings)


def test_other_models_are_checked_and_priced_offline(project):
    settings = {"model": "m", "base_url": project.model.url, "prices": {"n": {"input": 1, "output": 3}}}
    primary, context = connected(project, **settings), context_of(project, settings)
    assert other_model("n", primary, context).cost(Usage(input_tokens=10**6, output_tokens=10**6)) == 4
    assert primary.cost(Usage(input_tokens=1)) is None
    for name, words in {"openai/gpt-5": "OPENAI_API_KEY", "opnai/gpt-5": "Did you mean"}.items():
        with pytest.raises(UsageError, match=words), WORDING.rewording():
            other_model(name, primary, context)
    assert project.model.connections == 0


def test_a_private_certificate_authority(project, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    accept = project.model.get_request

    def accept_with_tls():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    monkeypatch.setattr(project.model, "get_request", accept_with_tls)
    url, pem = project.model.url.replace("http", "https"), project.write("ca.pem", authority.cert_pem.bytes())
    assert "ca_file" in str(ask(project, base_url=url).error)
    assert ask(project, "Hi.", base_url=url, ca_file=str(pem)).reply.text == "Hi."
    with pytest.raises(UsageError, match="PEM"):
        ask(project, base_url=url, ca_file="absent.pem")


def test_a_proxy_is_used_but_not_for_loopback(project, new_model, monkeypatch):
    proxy = new_model()
    proxy.completion_paths = {"http://model.invalid/v1/chat/completions"}
    proxy.default = "By proxy."
    monkeypatch.setenv("HTTP_PROXY", proxy.origin)
    assert ask(project, base_url="http://model.invalid/v1").reply.text == "By proxy."
    assert ask(project, "Direct.").reply.text == "Direct."


def test_a_proxy_may_be_named_in_the_file_of_keys(project, new_model, monkeypatch):
    proxy, stronger = new_model(), new_model()
    proxy.completion_paths = stronger.completion_paths = {"http://model.invalid/v1/chat/completions"}
    project.home.mkdir()
    (project.home / ".env").write_text(f"HTTP_PROXY=127.0.0.1:{proxy.server_port}\n")
    ask(project, base_url="http://model.invalid/v1")
    monkeypatch.setenv("http_proxy", stronger.origin)
    ask(project, base_url="http://model.invalid/v1")
    assert (len(proxy.requests), len(stronger.requests)) == (1, 1)


@pytest.mark.parametrize(("spared", "direct"), [("a.test, .invalid", True), ("*", True), ("el.invalid", False)])
def test_no_proxy_spares_a_domain(spared, direct):
    env = {"HTTPS_PROXY": "http://proxy.invalid", "NO_PROXY": spared}
    assert (proxy_for("https://me@model.invalid:8443/v1", env) is None) == direct


def ollama_routes(most, parameters="", **shown):
    facts = {"general.architecture": "qwen", "qwen.context_length": most, "general.parameter_count": 8 * 10**9}
    return {"/api/show": {"model_info": facts, "parameters": parameters, **shown}}


@pytest.mark.parametrize(
    ("api", "routes", "window", "small"),
    [
        ("chat", {}, None, False),
        ("chat", LLAMACPP, 4096, True),
        (
            "chat",
            {"/v1/models": {"data": [{"id": "n", "max_model_len": 1}, {"id": "m", "max_model_len": 9000}]}},
            9000,
            False,
        ),
        (
            "chat",
            {
                "/v1/models": {"data": [{"id": "m", "owned_by": "organization_owner"}]},
                "/api/v0/models": {"data": [{"id": "m", "max_context_length": 99_000, "loaded_context_length": 5000}]},
            },
            5000,
            False,
        ),
        (
            "chat",
            {"/v1/models": {"data": [7, {"id": "m", "context_length": "big"}]}, "/props": Raw(b"<p>")},
            None,
            False,
        ),
        ("anthropic", {"/v1/models/m": {"max_input_tokens": 200_000, "max_tokens": 8000}}, 200_000, False),
        ("ollama", ollama_routes(262_144), 32_768, True),
        ("ollama", ollama_routes(8192), 8192, True),
        ("ollama", ollama_routes(262_144, "top_k 2\nnum_ctx    16000"), 16_000, True),
        (
            "ollama",
            ollama_routes(262_144) | {"/api/ps": {"models": [{"name": "m:latest", "context_length": 65_536}]}},
            65_536,
            True,
        ),
    ],
)
def test_the_window_and_size_are_discovered(project, api, routes, window, small):
    project.model.routes = routes
    info = ask(project, reply_on(api, "Hi."), api=api).info
    assert (info.window, info.small) == (window, small)


def test_a_server_that_never_lists_its_models_still_answers(project):
    project.model.routes = {"/v1/models": Raw(b"" for _ in iter(project.model.closing.wait, True))}
    assert ask(project, "Hi.").reply.text == "Hi."


@pytest.mark.parametrize(
    ("name", "small"),
    [
        ("qwen3:8b", True),
        ("Qwen3-Coder-30B-A3B", True),
        ("smol-135M", True),
        ("gpt-oss-120b", False),
        ("mixtral-8x22b", False),
        ("claude-1m", False),
        ("m", False),
    ],
)
def test_a_size_in_the_name_marks_a_small_model(project, name, small):
    assert connected(project, model=f"vllm/{name}").info.small is small


@pytest.fixture
def local(monkeypatch):
    """Turns detection on, with every address at a port that this test holds and nothing listens on."""
    with closing(socket.socket()) as unheard:
        unheard.bind(("127.0.0.1", 0))
        for preset in PRESETS.values():
            if preset.local:
                monkeypatch.setenv(preset.url_variable, f"http://127.0.0.1:{unheard.getsockname()[1]}")
        monkeypatch.setenv("HANDRAIL_DETECT_LOCAL", "true")
        yield


@pytest.mark.parametrize(
    ("provider", "routes", "name"),
    [
        ("llamacpp", LLAMACPP, "qwen"),
        ("lmstudio", {"/v1/models": {"data": [{"id": "text-embedding-x"}, {"id": "qwen"}]}}, "qwen"),
        (
            "ollama",
            {"/api/tags": {"models": [{"name": "big", "remote_host": "x"}, {"name": "embed"}, {"name": "q:8b"}]}},
            "q:8b",
        ),
    ],
)
def test_a_local_server_is_found_and_named(project, local, monkeypatch, provider, routes, name):
    project.model.routes = routes
    monkeypatch.setenv(PRESETS[provider].url_variable, project.model.url)
    heard = ask(project, reply_on(PRESETS[provider].api, "Hi."), model=None, base_url=None)
    assert (heard.info.name, project.model.requests[0]["model"]) == (f"{provider}/{name}", name)
    assert PRESETS[provider].label in heard.notices[0]
    assert connected(project, model=name).info.name == f"{provider}/{name}"


def test_nothing_that_may_cost_money_is_used_unasked(project, local, monkeypatch):
    project.model.routes = {"/v1/models": {"data": [{"id": "gpt-5", "owned_by": "a gateway"}]}}
    monkeypatch.setenv("LLAMACPP_BASE_URL", project.model.url)
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("OPENAI_BASE_URL", project.model.url)
    with pytest.raises(NoModelError) as raised:
        connected(project)
    done = project.command("run", "Hi.")
    assert (done.returncode, project.model.requests) == (2, [])
    assert f"--model {raised.value.offers[0]}" in done.stderr


@pytest.mark.parametrize("answer", ["y", ""])
def test_on_a_terminal_a_provider_is_offered_and_remembered(project, monkeypatch, answer):
    pty = pytest.importorskip("pty")
    monkeypatch.setenv("GROQ_API_KEY", "key")
    monkeypatch.setenv("GROQ_BASE_URL", project.model.url)
    project.home.mkdir()
    (project.home / "config.toml").write_text('[headers]\nX-Team = "a"\n')
    ours, theirs = pty.openpty()
    with open(ours, "wb", 0) as keyboard, open(theirs, "rb") as terminal:
        keyboard.write(f"{answer}\n".encode())
        with project.start("run", "Hi.", stdin=terminal, stderr=terminal) as process:
            assert process.wait(60) == (0 if answer else 2)
    assert project.command("run", "Hi.").returncode == (0 if answer else 2)
    assert [headers["x-team"] for headers in project.model.headers] == (["a", "a"] if answer else [])


def test_an_unknown_model_starts_without_the_heavy_libraries(project):
    script = (
        "import json, sys; from handrail import Agent; agent = Agent(model='m', base_url=sys.argv[1]);"
        "agent.run('Hi.'); agent.close(); print(json.dumps(list(sys.modules)))"
    )
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", script, project.model.url], cwd=project.root))
    assert len(project.model.requests) == 1
    assert not {"genai_prices", "tiktoken", "json_repair"} & set(loaded)


def test_ollamas_compatible_endpoint_is_warned_of(project):
    project.model.routes = {"/v1/models": {"data": [{"id": "m:latest", "owned_by": "library"}]}}
    assert "--api ollama" in ask(project).notices[0]
