import pytest

from tests.support.model import failure


def line_of(name, output):
    return next(line for line in output.splitlines() if line.strip().startswith(f"{name} "))


def test_each_setting_has_its_source_and_no_key_is_shown(project, monkeypatch):
    project.home.mkdir()
    (project.home / "config.toml").write_text('budget_tokens = 9000\n[headers]\nCookie = "crumb-secret"\n')
    (project.home / ".env").write_text("OPENAI_API_KEY=sk-dotenv-secret\n")
    monkeypatch.setenv("HANDRAIL_API_KEY", "tiny")
    monkeypatch.setenv("MAX_AGENT_ITERATIONS", "7")
    url = project.model.url.replace("//", "//me:url-secret@")
    done = project.command("doctor", "--model", "m", "--base-url", url)
    assert (done.returncode, "m is reachable" in done.stdout) == (0, True)
    sources = {"model": "the flags", "budget_tokens": "config.toml", "max_agent_iterations": "the environment"}
    for name, source in {**sources, "plan": "default"}.items():
        assert line_of(name, done.stdout).endswith(source)
    assert "OPENAI_API_KEY is set" in done.stdout
    assert not any(secret in done.stdout + done.stderr for secret in ("-secret", "tiny"))


def test_it_warns_of_a_template_without_tools_a_tiny_window_and_a_bad_fallback(project):
    props = {"default_generation_settings": {"n_ctx": 2048}, "chat_template_caps": {"supports_tools": False}}
    project.model.routes = {"/props": props}
    output = project.command("doctor", *project.model_flags, "--fallback-model", "groq/x").stdout
    for words in ("template has no tools", "tiny: 2,048", "GROQ_API_KEY"):
        assert words in output
    assert line_of("strict_decoding", output).endswith("the constrained profile")


def test_it_says_what_is_missing(project):
    project.model.play(failure(401, "No"))
    refused, unnamed = project.command("doctor", *project.model_flags), project.command("doctor")
    assert (refused.returncode, "Set HANDRAIL_API_KEY" in refused.stdout) == (1, True)
    assert (unnamed.returncode, "--model PROVIDER/NAME" in unnamed.stdout) == (1, True)


@pytest.mark.parametrize(
    ("written", "warning"),
    [("{,", "not valid JSON"), ('{"mcpServers": {"a": {"command": "${ABSENT}"}}}', "set the variable ABSENT")],
)
def test_it_warns_of_a_broken_mcp_file(project, written, warning):
    project.home.mkdir()
    (project.home / "mcp.json").write_text(written)
    assert warning in project.command("doctor", *project.model_flags).stdout
