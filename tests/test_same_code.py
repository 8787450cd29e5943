"""Each side runs its own code, whatever is installed. Where that is not sure, the verdict is not `pass`."""

import subprocess
import sys

import pytest

from tests.support.code_suites import ADAPTER, APP, BUILDER, RULES, code_config, open_code, saying
from tests.support.shop import CASES, CONFIG, GOOD, cases, config, ids, rules

HIDDEN = "packages/core/lib/vendor_rules/text.py"
KINDS = pytest.mark.parametrize("kind", ["builder", "app"])
FINDER = """
import importlib.util, sys
class _EditableFinder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == "vendor_rules":
            return importlib.util.spec_from_file_location(name, {folder!r} + "/vendor_rules/__init__.py")
sys.meta_path.append(_EditableFinder)
"""


def with_a_package(repo, provider, kind, **suite):
    """Its rules are in a package that only the environment can find. Returns the site-packages folder."""
    adapter = (BUILDER if kind == "builder" else APP).replace("shop.rules", "vendor_rules.text")
    main = f"{adapter}import json, sys\nprint(answer(json.load(sys.stdin)['input']))"
    files = {
        ADAPTER: adapter,
        "main.py": main,
        HIDDEN: f"RULES = {GOOD!r}",
        HIDDEN.replace("text", "__init__"): "",
    }
    open_code(repo, provider, kind, files, **suite)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    repo.write({HIDDEN: "RULES = 'wrong 2'"})
    return next(repo.path.glob(".venv/lib/*/site-packages"))


@pytest.mark.parametrize("way", ["path file", "finder", "PYTHONPATH"])
@pytest.mark.parametrize(
    ("kind", "suite"), [("builder", {}), ("app", {"entry": {"command": ["python", "main.py"]}})]
)
def test_an_editable_install_leads_to_each_sides_checkout(repo, provider, kind, suite, way):
    packages, folder = with_a_package(repo, provider, kind, **suite), str(repo.path / "packages/core/lib")
    (packages / "editable_finder.py").write_text(FINDER.format(folder=folder))
    (packages / "core.pth").write_text({"path file": folder, "finder": "import editable_finder"}.get(way, ""))
    result = repo.run(env={"PYTHONPATH": folder} if way == "PYTHONPATH" else {})
    assert ids(result.suite["regressions"]) == ["c2"]


@KINDS
def test_an_installed_copy_of_the_changed_code_is_an_error(repo, provider, kind):
    packages = with_a_package(repo, provider, kind)
    subprocess.run(["cp", "-r", repo.path / "packages/core/lib/vendor_rules", packages], check=True)
    result = repo.run()
    assert (result.verdict, "from outside its checkout" in result.stderr) == ("error", True)


@KINDS
def test_an_installed_copy_of_a_package_whose_data_changed_is_an_error(repo, provider, kind):
    packages, data = with_a_package(repo, provider, kind), HIDDEN.replace(".py", ".txt")
    repo.commit({HIDDEN: "RULES = open(__file__[:-2] + 'txt').read()", data: GOOD})
    repo.git("branch", "--force", "main")
    repo.write({data: "wrong 2"})
    subprocess.run(["cp", "-r", repo.path / "packages/core/lib/vendor_rules", packages], check=True)
    assert "from outside its checkout" in repo.run().stderr


def test_a_subpackage_with_the_name_of_a_dependency_is_no_copy_of_it(repo, provider):
    open_code(repo, provider, "builder", {ADAPTER: f"import yaml{BUILDER}"})
    repo.write({"shop/yaml/__init__.py": "# our wrapper"})
    assert repo.run().verdict == "skip"


def test_a_variable_that_names_the_workspace_leads_to_each_sides_checkout(repo, provider):
    reading = "import os\nRULES = open(os.environ['GITHUB_WORKSPACE'] + '/rules.txt').read()"
    open_code(repo, provider, "builder", {RULES: reading, "rules.txt": GOOD})
    repo.write({"rules.txt": "wrong 2"})
    assert ids(repo.run(env={"GITHUB_WORKSPACE": str(repo.path)}).suite["regressions"]) == ["c2"]


@pytest.mark.parametrize(
    "folder", ["Path.home()", "Path(os.environ['XDG_CONFIG_HOME'])", "Path(gettempdir())"]
)
def test_a_prompt_that_is_saved_on_first_use_is_each_sides_own(repo, provider, folder):
    saving = f"""
import os
from pathlib import Path
from tempfile import gettempdir
from shop.rules import RULES
saved = {folder} / "saved.txt"
saved.exists() or saved.write_text(RULES)
def answer(input):
    return dict(system=f"{{saved.read_text()}} {{saved}} {{(Path.home() / '.config/tone').read_text()}}", input=input)
"""
    open_code(repo, provider, "builder", {ADAPTER: saving})
    repo.env["XDG_CONFIG_HOME"] = str(repo.home / ".config")
    repo.write({repo.home / ".config/tone": "Kindly.", ADAPTER: f"{saving}# tidy"})
    assert repo.run().verdict == "skip"
    repo.write(saying("wrong 2"))
    assert ids(repo.run().suite["regressions"]) == ["c2"]
    assert (list(repo.home.rglob("saved.txt")), list((repo.scratch / "tmp").iterdir())) == ([], [])


def test_a_path_in_a_models_reply_leads_to_each_sides_checkout(repo, provider):
    agent = "import os\nfrom shop.client import chat\ndef answer(input):\n    return open(chat('', os.getcwd())).read()"
    open_code(repo, provider, "app", {ADAPTER: agent, CASES: cases(1), "total.json": {"total": 0}})
    provider.answer = lambda call: f"{call.last}/total.json"
    repo.write({"total.json": {"total": 1}})
    assert ids(repo.run().suite["regressions"]) == ["c0"]


def test_an_ignored_build_is_not_taken_for_a_new_adapter(repo, provider):
    open_code(repo, provider, "app", entry={"command": ["python", "dist/main.py"]})
    client = (repo.path / "shop/client.py").read_text()
    repo.write(saying("wrong 2") | {"dist/main.py": f"{client}print(chat('Good.', input()))"})
    assert repo.run().verdict == "error"


@KINDS
def test_an_absolute_path_into_the_workspace_is_an_error(repo, provider, kind):
    adapter = f"import sys\nsys.path.insert(0, {str(repo.path)!r})\n{BUILDER if kind == 'builder' else APP}"
    open_code(repo, provider, kind, {ADAPTER: adapter})
    repo.write(saying("wrong 2"))
    assert repo.run().verdict == "error"


@pytest.mark.parametrize("install", [("ln", "-s"), ("cp", "-r")])
def test_a_workspace_package_in_node_modules_leads_to_each_sides_checkout(repo, provider, install):
    files = {
        "packages/rules/package.json": {"name": "@shop/rules"},
        "packages/rules/index.js": "exports.RULES = 'Good.'",
        "ask.js": "exports.answer = ({ input }) => ({ system: require('@shop/rules').RULES + require('pad'), input })",
    }
    open_code(repo, provider, "builder", files, entry="ask.js:answer")
    repo.write(
        {
            "packages/rules/index.js": "exports.RULES = 'wrong 2'",
            "node_modules/pad/index.js": "module.exports = ' .'",
        }
    )
    (repo.path / "node_modules/@shop").mkdir()
    subprocess.run(
        [*install, repo.path / "packages/rules", repo.path / "node_modules/@shop/rules"], check=True
    )
    assert ids(repo.run().suite["regressions"]) == ["c2"]


def test_a_stale_build_is_never_used_and_setup_makes_each_sides_own(repo, provider):
    open_code(repo, provider, "builder", {ADAPTER: BUILDER.replace("shop.rules", "dist.rules")})
    repo.write(saying("wrong 2") | {"dist/rules.py": f"RULES = {GOOD!r}"})
    assert repo.run().verdict == "error"
    repo.git("stash")
    repo.commit({CONFIG: code_config("builder", setup=f"mkdir dist && cp {RULES} dist")})
    repo.git("branch", "--force", "main")
    repo.write(saying("wrong 2"))
    assert ids(repo.run().suite["regressions"]) == ["c2"]


def test_a_server_that_was_started_earlier_does_not_pass(repo, provider):
    adapter = f"from shop.client import chat\ndef answer(input):\n    return chat('', input, {provider.url + '/v1'!r})"
    open_code(repo, provider, "app", {ADAPTER: adapter})
    repo.write(saying("wrong 2"))
    assert rules(repo.run().report) == {"same_code"}


def test_an_installed_program_does_not_pass(repo, provider):
    open_code(repo, provider, "builder", entry={"command": ["cat"]})
    repo.write(saying("wrong 2"))
    assert rules(repo.run().report) == {"same_code"}


@KINDS
@pytest.mark.parametrize(("text", "verdict"), [("Please.", "pass"), ("wrong 2", "review")])
def test_an_adapter_that_the_base_lacks_is_lent_to_it(repo, provider, kind, text, verdict):
    open_code(repo, provider, kind)
    repo.git("rm", "--quiet", ADAPTER, CONFIG)
    repo.commit()
    repo.git("branch", "--force", "main")
    repo.git("revert", "--no-edit", "HEAD")
    repo.write(saying(text))
    result = repo.run()
    assert (result.verdict, result.suite["baseline"]["pass_rate"]) == (verdict, 1)


def test_a_folder_that_a_command_names_is_lent_too(repo, provider):
    open_code(repo, provider, "builder")
    main = f"import json, sys\nsys.path.append('.'){BUILDER}print(json.dumps(answer(**json.load(sys.stdin))))"
    config = code_config("builder", {"command": "python ./tool"})
    repo.write({CONFIG: config, "tool/__main__.py": main})
    repo.git("add", CONFIG)
    repo.git("commit", "--message=Name the tool")
    repo.git("branch", "--force", "main")
    repo.write(saying("wrong 2"))
    assert ids(repo.run().suite["regressions"]) == ["c2"]


def test_a_new_function_in_an_old_file_has_first_results(repo, provider):
    open_code(repo, provider, "app", {ADAPTER: "", CONFIG: {"suites": {}}})
    repo.write({ADAPTER: APP, CONFIG: code_config("app")})
    result = repo.run()
    assert (result.verdict, result.suite["baseline"], result.suite["fixed"]) == ("pass", None, [])


def test_a_prompt_can_become_a_builder(repo, provider):
    open_code(repo, provider, "builder", {CONFIG: config({"prompt": f"{RULES}#RULES"})})
    repo.write({CONFIG: code_config("builder")} | saying("wrong 2"))
    assert ids(repo.run().suite["regressions"]) == ["c2"]


@KINDS
def test_the_action_runs_both_commits_and_names_the_host_for_what_it_lacks(repo, provider, workflow, kind):
    open_code(repo, provider, kind)
    repo.commit(saying("wrong 2"))
    assert ids(workflow.pull_request().run().suite["regressions"]) == ["c2"]
    repo.commit({RULES: "import langchain_not_here"})
    result = workflow.pull_request().run()
    assert (result.verdict, "org/prompt-eval-action/host@v1" in result.summary) == ("error", True)


@KINDS
def test_a_forks_code_never_runs_with_keys(repo, provider, workflow, kind):
    open_code(repo, provider, kind, setup="python shop/rules.py")
    marker = repo.scratch / "ran"
    repo.commit({RULES: f"RULES = {GOOD!r}\nopen({str(marker)!r}, 'w')"})
    job = workflow.pull_request(fork=True)
    for result in (job.run(env=provider.env), workflow.on_request(job.head_sha)):
        assert (result.verdict, marker.exists()) == ("error", False)
    repo.commit({"README.md": "Hello"})
    without_keys = workflow.pull_request(fork=True).run()
    assert (without_keys.verdict, marker.exists()) == ("skip" if kind == "builder" else "error", True)
