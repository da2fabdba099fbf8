import pytest

from handrail import UsageError
from tests.support.model import call


def rounds(project, **options):
    return project.turn(**options).of("request_started")[0].max_rounds


def write_home(project, name, text):
    project.home.mkdir(exist_ok=True)
    (project.home / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def test_each_source_beats_those_below_it(project, monkeypatch):
    seen = [rounds(project, profile="frontier")]
    write_home(project, "config.toml", "max_agent_iterations = 50")
    seen.append(rounds(project, profile="frontier"))
    write_home(project, ".env", "MAX_AGENT_ITERATIONS=51")
    seen.append(rounds(project))
    project.write(".handrail/config.toml", "max_agent_iterations = 52")
    assert project.command("trust").returncode == 0
    seen.append(rounds(project))
    monkeypatch.setenv("MAX_AGENT_ITERATIONS", "53")
    seen += [rounds(project), rounds(project, max_agent_iterations=54)]
    assert seen == [200, 50, 51, 52, 53, 54]


def test_the_projects_own_dotenv_is_never_read(project):
    project.write(".env", "MAX_AGENT_ITERATIONS=3\n")
    assert rounds(project) == 40


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", "\ufeffMAX_AGENT_ITERATIONS=7\r\nHANDRAIL_PLAN=True\r\n"),
        (
            ".env",
            "# limits\n\nexport MAX_AGENT_ITERATIONS=\"7\"  # rounds\nHANDRAIL_PLAN = 'yes'\nHANDRAIL_BUDGET_USD=\n",
        ),
        (".env", "max_agent_iterations=7\nhandrail_plan=ON\nOTHER_TOOL=1"),
        ("config.toml", '\ufeff# limits\r\n\r\nMAX_AGENT_ITERATIONS = "7"\r\nplan = true\r\napprove = "Edits"\r\n'),
        ("config.toml", 'max-agent-iterations = 7\nplan = "True"\nallow = "git status"'),
    ],
)
def test_files_as_people_save_them(project, name, text):
    write_home(project, name, text)
    assert rounds(project) == 7
    assert "Plan mode is on" in project.model.text()


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("config.toml", "aprove = 'all'", ["aprove", "approve?"]),
        ("config.toml", "budget_usd = -1", ["budget_usd", "-1"]),
        ("config.toml", "budget_usd = nan", ["budget_usd", "finite"]),
        ("config.toml", "budget_tokens = true", ["budget_tokens", "number"]),
        ("config.toml", "\nplan = True", ["line 2", "plan = true"]),
        ("config.toml", "plan = true".encode("utf-16"), ["UTF-8"]),
        ("config.toml", "#" * 1_000_001, ["1,000,000"]),
        ("config.toml", "api_key = 'sk-0123456789'", ["api_key", "HANDRAIL_API_KEY"]),
        (".env", "MAX_AGENT_ITERATIONS=many", ["MAX_AGENT_ITERATIONS", "many"]),
        (".env", "MAX_AGENT_ITERATION=5", ["MAX_AGENT_ITERATIONS?"]),
        (".env", "BUDGET_USD=5", ["HANDRAIL_BUDGET_USD?"]),
        (".env", "HANDRAIL_DENY=[rm, git push]", ["HANDRAIL_DENY", '["a", "b"]']),
        (".env", "HANDRAIL_COLOUR=red", ["HANDRAIL_COLOUR"]),
        (".env", "A=1\n\nOPENAI_API_KEY='sk-0123456789\n", ["line 3"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_names_the_cause_and_itself(project, name, text, named):
    write_home(project, name, text)
    with pytest.raises(UsageError) as raised:
        project.agent()
    for part in (*named, str(project.home / name)):
        assert part in str(raised.value)
    assert "sk-0123456789" not in str(raised.value)


def test_a_misspelt_variable_is_an_error_and_a_strange_one_a_warning(project, monkeypatch):
    monkeypatch.setenv("HANDRAIL_CHECKOUT_FOLDER", "x")
    assert any("HANDRAIL_CHECKOUT_FOLDER" in notice.message for notice in project.turn().of("notice"))
    monkeypatch.setenv("HANDRAIL_BUDGET_TOKEN", "5")
    with pytest.raises(UsageError, match=r"the environment.*HANDRAIL_BUDGET_TOKENS"):
        project.agent()


LOOSE = """
approve = "all"
allow = ["touch"]
auto_approve_tools = ["shell"]
max_agent_iterations = 99
profile = "frontier"
loop_detector_enabled = false
verify = "touch verified"
"""


def test_an_untrusted_workspace_cannot_loosen_anything(project):
    project.write(".handrail/config.toml", LOOSE + 'base_url = "http://127.0.0.1:9/v1"')
    ran = project.turn(call("shell", command="touch made"), "Done.")
    assert (ran.results[0].status, ran.of("request_started")[0].max_rounds) == ("rejected", 40)
    warning = ran.of("notice")[0].message
    for part in ("allow", "approve", "base_url", "loop_detector_enabled", "profile", "verify", "handrail trust"):
        assert part in warning


def test_an_untrusted_workspace_can_tighten(project):
    write_home(project, "config.toml", 'approve = "all"\ndeny = ["rm"]\nbudget_tokens = 90000')
    project.write(".handrail/config.toml", 'max_agent_iterations = 5\ndeny = ["touch"]\nbudget_tokens = 50000')
    ran = project.turn(*(call("shell", command=command) for command in ("touch a", "rm b", "echo c")), "Done.")
    assert [result.status for result in ran.results] == ["rejected", "rejected", "ok"]
    assert (ran.of("request_started")[0].max_rounds, ran.of("request_started")[0].budget.tokens) == (5, 50_000)


def test_trust_lasts_until_the_file_changes_or_it_is_revoked(project):
    project.write(".handrail/config.toml", LOOSE)
    project.command("trust")
    assert rounds(project) == 99
    project.write(".handrail/config.toml", LOOSE + "# pulled\n")
    assert rounds(project) == 40
    project.command("trust")
    project.command("trust", "--revoke")
    assert rounds(project) == 40


@pytest.mark.parametrize("written", ["rm, touch", "['rm', 'touch']", '[ "rm", "touch" ]'])
def test_lists_as_people_write_them(project, written):
    write_home(project, ".env", f"HANDRAIL_DENY={written}")
    assert project.turn(call("shell", command="touch a"), approve="all").results[0].status == "rejected"


def test_an_untrusted_workspace_cannot_raise_the_output_cap(project):
    project.write(".handrail/config.toml", "max_tool_output_length = 10000000")
    ran = project.turn(call("shell", command="seq 30000"), approve="all", context_window=64_000)
    assert 25_000 < len(ran.results[0].output) <= 25_600
