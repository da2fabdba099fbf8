"""Estimates. Each test has a process of its own, as a loaded vocabulary stays."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from handrail.core.tokens import count_tokens
from tests.support.model import Say
from tests.support.outside import REPOSITORY, shared

TURN_THEN_COUNT = """
import json, sys, threading
from handrail import Agent
from handrail.core.tokens import count_tokens

with Agent(model="m", base_url=sys.argv[1], **json.loads(sys.argv[2])) as agent:
    assert agent.run("Hi.").reason == "completed"
for thread in threading.enumerate():
    if thread.name == "handrail-tiktoken":
        thread.join()
counts = [count_tokens(text) for text in json.load(sys.stdin)]
print(json.dumps({"loaded": "tiktoken" in sys.modules, "counts": counts}))
"""


def after_a_turn(project, cache, texts=(), **settings):
    command = [sys.executable, "-c", TURN_THEN_COUNT, project.model.url, json.dumps(settings)]
    env = os.environ | {"TIKTOKEN_CACHE_DIR": str(cache)}
    return json.loads(subprocess.check_output(command, input=json.dumps(texts).encode(), cwd=project.root, env=env))


@pytest.fixture
def cache(tmp_path):
    return shutil.copytree(shared("data/tiktoken"), tmp_path / "tiktoken")


def test_under_a_budget_tiktoken_counts_any_text_and_the_pattern_is_near_it(project, cache):
    code = (REPOSITORY / "server/handrail/core/loop.py").read_text()
    texts = ["我们今天一起学习", "<|endoftext|>", " " * 1_000_000, "\udc80", code]
    chinese, *odd, exact = after_a_turn(project, cache, texts, budget_tokens=10**6)["counts"]
    assert chinese < len(texts[0]) - 2
    assert all(odd)
    assert count_tokens(code) == pytest.approx(exact, rel=0.15)


def test_the_vocabulary_is_loaded_only_when_it_matters(project, cache):
    assert not after_a_turn(project, cache)["loaded"]
    project.model.default = Say("Done.", usage=None)
    assert after_a_turn(project, cache)["loaded"]
    assert not after_a_turn(project, cache, use_tiktoken=False)["loaded"]


def test_without_the_vocabulary_a_local_model_works_and_nothing_is_fetched(project, tmp_path):
    result = after_a_turn(project, tmp_path / "empty", ["two words"], budget_tokens=10**6)
    assert result == {"loaded": False, "counts": [2]}
