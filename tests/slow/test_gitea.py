"""Branch protection on a real server follows the Action's status."""

import pytest

from tests.slow.rigs.gitea import gitea_server
from tests.support.fake_provider import FakeProvider
from tests.support.repo import Repo
from tests.support.shop import GOOD, PROMPT, open_shop
from tests.support.workflow_run import Workflow

pytestmark = pytest.mark.slow


def test_a_regression_cannot_merge_and_its_fix_can(
    repo: Repo, provider: FakeProvider, workflow: Workflow
) -> None:
    open_shop(repo, provider)
    with gitea_server() as gitea:
        gitea.push(repo, "main")
        gitea.protect()
        repo.commit({PROMPT: "wrong 2"})
        gitea.push(repo, "change")
        number = gitea.open_pull("change")

        red = workflow.pull_request(number=number).run(env=gitea.env)

        assert (red.code, [each.name for each in red.annotations]) == (1, ["error"]), red.output
        [comment] = gitea.bodies()
        assert "needs review in `shop`" in comment
        assert not gitea.merge()

        repo.commit({PROMPT: f"{GOOD} Please."})
        gitea.push(repo, "change")
        assert not gitea.merge()

        green = workflow.pull_request(number=number).run(env=gitea.env)

        assert (green.code, green.annotations) == (0, []), green.output
        [comment] = gitea.bodies()
        assert "no regression in `shop`" in comment
        assert gitea.merge()
