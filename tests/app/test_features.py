"""The manual's way to add a feature works as it is written."""

import re

from handrail.app import features
from tests.support.model import call
from tests.support.outside import REPOSITORY


def test_the_manuals_example_is_a_whole_feature(project):
    page = (REPOSITORY / "docs/architecture.md").read_text(encoding="utf-8")
    module = {"__name__": "word_count"}
    exec(re.search(r"^```py\n(.*?)^```", page, re.DOTALL | re.MULTILINE)[1], module)
    features.FEATURES.append(module["WordCount"])
    project.write("a.txt", "one two three")
    project.write("../far.txt", "far")
    try:
        ran = project.turn(*(call("count_words", path=path) for path in ("a.txt", "../far.txt", 7)))
    finally:
        features.FEATURES.pop()

    assert [result.status for result in ran.results] == ["ok", "rejected", "error"]
    assert ran.results[0].output == "3 words"
    assert "count_words" in project.model.requests[0]["messages"][0]["content"]
