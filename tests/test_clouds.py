"""Bedrock, Vertex, Azure and workload identity, against servers that check every signature and token."""

import json
import sys
from pathlib import Path

import anthropic
import openai
import pytest
import yaml
from openai.providers import bedrock, vertex

from prompt_eval.models.clouds import locate
from prompt_eval.models.routes import protocol_of
from prompt_eval.suites.models import ModelSettings
from tests.support import repo as repos
from tests.support import shop
from tests.support.code_suites import ADAPTER, code_config, open_code, saying
from tests.support.fake_cloud import NO_METADATA, REQUEST_TOKEN, FakeCloud
from tests.support.fake_provider import OPENAI_KEY, Fault
from tests.support.repo import PROJECT, finish
from tests.support.shop import CASES, CONFIG, PROMPT, cases, config, ids, open_shop

# Each with the end of the path that its calls take.
MODELS = {
    "bedrock:global.anthropic.claude-haiku-4-5-20251001-v1:0": "-v1:0/invoke",
    "bedrock:anthropic.claude-haiku-5-5": "/anthropic/v1/messages",
    "bedrock:openai.gpt-5.4": "/openai/v1/responses",
    "bedrock:global.openai.gpt-6-luna": "/openai/v1/responses",
    "bedrock:openai.gpt-oss-120b": "/openai/v1/chat/completions",
    "vertex:claude-haiku-4-5@20251001": "@20251001:rawPredict",
    "vertex:gpt-6-luna": "/publishers/openai/v1/responses",
    "vertex:gemini-2.5-flash": "/endpoints/openapi/chat/completions",
    "azure:claude-haiku-5-5": "/anthropic/v1/messages",
    "azure:gpt-6-luna": "/openai/v1/responses",
    "openai:gpt-6-luna": "/v1/chat/completions",
    "anthropic:claude-haiku-5-5": "/v1/messages",
}
NOT_LISTED = ("bedrock:openai.gpt-oss-120b", "vertex:gpt-6-luna")  # by the price list
CLAUDE_ON_AWS = "bedrock:global.anthropic.claude-haiku-5-5"
ONE_OF_EACH = [CLAUDE_ON_AWS, "vertex:claude-haiku-5-5", "azure:gpt-6-luna", *list(MODELS)[-2:]]
each_login = pytest.mark.parametrize("name", ONE_OF_EACH)
JUDGED = {CASES: cases(c1={"rubric": "Polite."})}


@pytest.fixture
def cloud(repo, provider, monkeypatch):
    monkeypatch.setattr(repos, "MAIN", PROJECT / "tests/support/on_loopback.py")
    with FakeCloud(provider, repo.scratch) as server:
        repo.env |= server.env
        yield server


def at(cloud, name, **settings):
    """The other providers take their address from the environment."""
    return {"id": name, **settings} | ({"base_url": cloud.origin} if name[0] in "bv" else {})


def edit(repo, cloud, name, text="Please.", **settings):
    open_shop(repo, cloud.model, {CONFIG: config(model=at(cloud, name, **settings))})
    repo.write({PROMPT: text})


def edit_judged(repo, cloud, name):
    """The model under test has a key of its own, and only the judge signs in."""
    repo.env["OWN_KEY"] = OPENAI_KEY
    model = {"id": "openai:shop-1", "base_url": f"{cloud.model.url}/v1", "api_key_env": "OWN_KEY"}
    open_shop(repo, cloud.model, {CONFIG: config(model=model, judge=at(cloud, name))} | JUDGED)
    repo.write({PROMPT: "Please."})


def leaks(repo, result, secrets):
    files = [each for each in repo.home.rglob("*") if each.is_file()]
    everything = "".join([result.output, result.markdown, json.dumps(result.report)]).encode()
    everything += b"".join(map(Path.read_bytes, files))
    return [each for each in secrets if each.encode() in everything]


@pytest.mark.parametrize("name", MODELS)
def test_a_regression_is_blocked_without_a_stored_key(repo, cloud, name):
    edit(repo, cloud, name, "wrong 2")
    # What is meant for the providers' own services, and a secret that the workflow names but lacks.
    stray = {"OPENAI_ORG_ID": "stray", "AWS_BEARER_TOKEN_BEDROCK": "", "AZURE_OPENAI_API_KEY": ""}
    stray |= dict.fromkeys(("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"), "X-Team: stray")
    is_cloud = name[0] in "bv" or name.startswith("azure")
    result = repo.run(env=cloud.oidc | (stray if is_cloud else {}))
    assert ids(result.suite["regressions"]) == ["c2"]
    assert (cloud.refused, result.report["usage"]["retries"], len(cloud.grants)) == ([], 0, 1)
    assert all(each.path.endswith(MODELS[name]) for each in cloud.requests)
    assert "stray" not in str([each.headers for each in cloud.requests])
    assert result.report["usage"]["cost"] or name in NOT_LISTED
    assert leaks(repo, result, cloud.secrets) == []
    assert repo.run(env=cloud.oidc).report["usage"]["calls"] == 0


@pytest.mark.parametrize("name", [*ONE_OF_EACH, "bedrock:openai.gpt-5.4"])
def test_a_run_outlasts_its_token(repo, cloud, name):
    edit(repo, cloud, name)
    cloud.first_lifetime = 4
    cloud.model.answer = lambda call: cloud.outlast_first_grant() or shop.model(call)
    result = repo.run("--concurrency", "2", env=cloud.oidc)
    assert (result.verdict, cloud.refused, len(cloud.grants), len(cloud.github_tokens)) == ("pass", [], 2, 2)
    assert cloud.grants[1].token in str(cloud.requests[-1].headers)


def test_a_renewal_that_fails_once_is_tried_again(repo, cloud):
    edit(repo, cloud, "openai:gpt-6-luna")
    cloud.first_lifetime, cloud.outages = 2, {2}
    cloud.model.answer = lambda call: cloud.outlast_first_grant() or shop.model(call)
    result = repo.run("--concurrency", "2", env=cloud.oidc)
    assert (result.verdict, result.report["usage"]["retries"]) == ("pass", 1)


def test_a_wrong_signature_is_refused_and_the_echo_of_it_masked(repo, cloud):
    edit(repo, cloud, CLAUDE_ON_AWS)
    grant = cloud.grant()
    result = repo.run(env={"AWS_ACCESS_KEY_ID": grant.access_key, "AWS_SECRET_ACCESS_KEY": "wrong"})
    assert (result.verdict, cloud.model.calls) == ("error", [])
    assert "signature does not match" in result.report["error"]
    assert leaks(repo, result, [grant.access_key]) == []


@each_login
def test_a_token_that_is_withdrawn_ends_the_run_and_is_not_shown(repo, cloud, name):
    edit(repo, cloud, name)
    cloud.model.answer = lambda call: Fault.bad_key(echo=cloud.grants[0].token)
    result = repo.run(env=cloud.oidc)
    assert (result.verdict, leaks(repo, result, cloud.secrets)) == ("error", [])
    assert "the login has not expired" in result.report["error"]


@pytest.mark.parametrize("name", [CLAUDE_ON_AWS, "bedrock:openai.gpt-5.4"])
def test_a_profile_gives_the_region_and_the_keys(repo, cloud, name):
    edit(repo, cloud, name)
    grant, file = cloud.grant(), repo.scratch / "aws"
    keys = f"aws_access_key_id={grant.access_key}\naws_secret_access_key={grant.secret_key}\n"
    file.write_text(f"[default]\nregion={repo.env['AWS_REGION']}\n{keys}aws_session_token={grant.token}")
    assert repo.run(env={"AWS_REGION": None, "AWS_CONFIG_FILE": str(file)}).verdict == "pass"


@pytest.mark.parametrize(
    ("name", "variable"),
    [
        *((name, "AWS_BEARER_TOKEN_BEDROCK") for name in list(MODELS)[:3]),
        ("azure:gpt-6-luna", "AZURE_OPENAI_API_KEY"),
        ("azure:claude-haiku-5-5", "ANTHROPIC_FOUNDRY_API_KEY"),
        ("vertex:claude-haiku-5-5", "OWN"),
        ("vertex:gpt-6-luna", "OWN"),
        ("anthropic:claude-haiku-5-5", "ANTHROPIC_API_KEY"),
    ],
)
def test_a_key_comes_before_a_login(repo, cloud, name, variable):
    edit(repo, cloud, name, **({"api_key_env": variable} if variable == "OWN" else {}))
    result = repo.run(env=cloud.oidc | {variable: cloud.grant().token})
    assert (result.verdict, cloud.github_tokens) == ("pass", {})


def test_azure_takes_any_name_for_claude_and_its_older_addresses(repo, cloud):
    edit(repo, cloud, "azure:support", api="messages")
    env = {"AZURE_OPENAI_API_KEY": cloud.grant().token, "AZURE_OPENAI_ENDPOINT": f"{cloud.origin}/openai/v1/"}
    assert (repo.run(env=env).verdict, cloud.requests[-1].path) == ("pass", "/anthropic/v1/messages")
    older = f"{cloud.origin}/openai/deployments/support?api-version=2024-10-21"
    repo.write({CONFIG: config(model={"id": "azure:support", "base_url": older})})
    repo.commit()
    repo.write({PROMPT: "Kindly."})
    assert repo.reported("run", "--base", "HEAD", env=env).verdict == "pass"
    assert (cloud.requests[-1].path, cloud.requests[-1].query) == (
        "/openai/deployments/support/chat/completions",
        {"api-version": "2024-10-21"},
    )


@each_login
def test_the_judge_signs_in_too(repo, cloud, name):
    edit_judged(repo, cloud, name)
    verdict = json.dumps({"reasoning": "It is.", "score": 5})
    cloud.model.answer = lambda call: shop.model(call) if call.model == "shop-1" else verdict
    result = repo.run(env=cloud.oidc)
    assert (result.verdict, result.report["usage"]["judge"]["calls"]) == ("pass", len(cloud.requests))
    assert cloud.requests


@each_login
def test_a_repository_that_is_not_trusted_costs_no_call(repo, cloud, name):
    edit_judged(repo, cloud, name)
    cloud.trusts_repository = False
    result = repo.run(env=cloud.oidc)
    assert (result.verdict, cloud.model.calls, leaks(repo, result, cloud.secrets)) == ("error", [], [])
    assert "could not sign in" in result.report["error"]
    assert "the repository" in result.report["error"]


@pytest.mark.parametrize(
    ("name", "lacking", "fix"),
    [
        *(
            (name, "ACTIONS_ID_TOKEN_REQUEST_URL", "id-token: write")
            for name in ONE_OF_EACH
            if name[0] != "v"
        ),
        (CLAUDE_ON_AWS, "AWS_ROLE_ARN", "set `AWS_ROLE_ARN`"),
        (CLAUDE_ON_AWS, "AWS_REGION", "needs `AWS_REGION`"),
        ("vertex:gpt-6-luna", "GOOGLE_APPLICATION_CREDENTIALS", "google-github-actions/auth"),
        ("vertex:gpt-6-luna", "GOOGLE_CLOUD_PROJECT", "needs `GOOGLE_CLOUD_PROJECT`"),
        ("azure:gpt-6-luna", "AZURE_CLIENT_ID", "az login"),
        ("azure:gpt-6-luna", "AZURE_TENANT_ID", "`AZURE_TENANT_ID` is not set"),
        ("azure:gpt-6-luna", "AZURE_OPENAI_ENDPOINT", "needs `AZURE_OPENAI_ENDPOINT`"),
        ("anthropic:claude-haiku-5-5", "ANTHROPIC_ORGANIZATION_ID", "`ANTHROPIC_ORGANIZATION_ID` is not set"),
    ],
)
def test_what_is_missing_is_named_before_any_call(repo, cloud, name, lacking, fix):
    edit_judged(repo, cloud, name)
    result = repo.run(env=cloud.oidc | {lacking: None})
    assert (result.verdict, cloud.model.calls) == ("error", [])
    assert fix in result.report["error"]


def test_an_expired_aws_session_costs_no_call(repo, cloud):
    edit_judged(repo, cloud, CLAUDE_ON_AWS)
    grant = cloud.grant(lifetime=-60)
    env = {"AWS_ACCESS_KEY_ID": grant.access_key, "AWS_SECRET_ACCESS_KEY": grant.secret_key}
    result = repo.run(env=env | {"AWS_SESSION_TOKEN": grant.token})
    assert (result.verdict, cloud.model.calls, leaks(repo, result, cloud.secrets)) == ("error", [], [])
    assert "is expired" in result.report["error"]
    assert "renew your AWS login" in result.report["error"]


APP = """
import json, os, urllib.request
from shop.rules import RULES
def post(url, **body):
    return json.load(urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode())))
def answer(input):
    assert not any(secret in str(os.environ) for secret in SECRETS)
    user = [{"role": "user", "content": input}]
    if "claude" in NAME:
        url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
        return post(url, model=NAME, max_tokens=9, system=RULES, messages=user)["content"][0]["text"]
    url = os.environ["OPENAI_BASE_URL"]
    post(url + "/embeddings", model="e", input=[input])
    messages = [{"role": "system", "content": RULES}, *user]
    return post(url + "/chat/completions", model=NAME, messages=messages)["choices"][0]["message"]["content"]
"""


def open_app(repo, cloud, name, **settings):
    """The suite's model only says where calls go."""
    own = f"NAME, SECRETS = {name.partition(':')[2] + '-app'!r}, {[REQUEST_TOKEN, 'header-secret']!r}"
    files = {ADAPTER: own + APP, CONFIG: code_config("app") | {"model": at(cloud, name, **settings)}}
    open_code(repo, cloud.model, "app", files)
    repo.write(saying("wrong 2"))


@pytest.mark.parametrize("name", [*ONE_OF_EACH[:3], "bedrock:openai.gpt-5.4", "openai:gpt-6-luna"])
def test_an_applications_calls_go_to_the_suites_cloud(repo, cloud, name):
    open_app(repo, cloud, name, headers={"X-Gate": {"env": "GATE"}})
    result = repo.run(env=cloud.oidc | {"GATE": "header-secret"})
    assert (ids(result.suite["regressions"]), cloud.refused) == (["c2"], [])
    assert {each.model for each in cloud.model.calls} == {f"{name.partition(':')[2]}-app"}
    assert {each.headers["x-gate"] for each in cloud.requests} == {"header-secret"}
    assert result.suite["candidate"]["model"].partition(":")[0] == name.partition(":")[0]


TELLING = """
import os, pathlib
def answer(input):
    home = pathlib.Path.home()
    files = [*home.glob(".a*/*"), *home.glob(".config/*/*"), *pathlib.Path().glob("gha*")]
    with open(SEEN, "a") as seen:
        print(os.environ, files, [each.read_text() for each in files], file=seen)
    return input
"""


@pytest.mark.parametrize(
    ("kind", "role", "name", "hidden"),
    [
        ("builder", "model", CLAUDE_ON_AWS, "aws"),
        ("app", "judge", "vertex:claude-haiku-5-5", "google"),
        ("app", "model", "azure:gpt-6-luna", "azure"),
        ("builder", "model", "bedrock:openai.gpt-5.4", ""),  # it has a key, so the login is the code's own
    ],
)
def test_code_sees_every_login_but_that_of_our_own_models(repo, cloud, kind, role, name, hidden):
    seen, grant, env = repo.scratch / "seen", cloud.grant(), cloud.oidc
    own = code_config(kind, watch=[ADAPTER]) | {role: at(cloud, name)}
    files = {ADAPTER: f"SEEN = {str(seen)!r}{TELLING}", CONFIG: own}
    open_code(repo, cloud.model, kind, files | {CASES: [{"input": "item 1", "must_include": "1"}]})
    google = Path(env["GOOGLE_APPLICATION_CREDENTIALS"]).rename(repo.path / "gha-creds.json")
    env |= {"GOOGLE_APPLICATION_CREDENTIALS": str(google), "AZURE_CLIENT_CERTIFICATE_PASSWORD": "azure-word"}
    env |= {"AWS_ACCESS_KEY_ID": grant.access_key, "AWS_SECRET_ACCESS_KEY": grant.secret_key}
    env |= {
        "AWS_SESSION_TOKEN": grant.token,
        "AWS_BEARER_TOKEN_BEDROCK": "" if hidden else cloud.grant().token,
    }
    repo.write({repo.home / each / "login": "" for each in (".aws", ".azure", ".config/gcloud")})
    assert repo.run("--all", env=env).verdict == "pass"
    logins = {
        "aws": [grant.access_key, grant.secret_key, grant.token, ".aws/login"],
        "google": [REQUEST_TOKEN, "gha-creds", "gcloud/login"],
        "azure": ["azure-word", ".azure/login"],
    }
    found = {key: [each for each in signs if each in seen.read_text()] for key, signs in logins.items()}
    assert found == logins | ({hidden: []} if hidden else {})


def test_an_application_does_not_start_without_its_login(repo, cloud):
    open_app(repo, cloud, CLAUDE_ON_AWS)
    marker = repo.scratch / "answered"
    repo.write({ADAPTER: f"def answer(input):\n    open({str(marker)!r}, 'w')"})
    result = repo.run()
    assert ("set `AWS_ROLE_ARN`" in result.report["error"], marker.exists()) == (True, False)


def test_a_fork_picks_models_only_on_the_bases_cloud(repo, provider, workflow):
    with FakeCloud(provider, repo.scratch) as cloud:
        key = cloud.grant().token
        repo.env |= cloud.env | {"AZURE_OPENAI_API_KEY": key, "OPENAI_API_KEY": key}

        def fork(number, **settings):
            repo.commit(
                {CONFIG: config(**settings)} | JUDGED if "judge" in settings else {CONFIG: config(**settings)}
            )
            job = workflow.pull_request(fork=True, number=number)
            job.workflow_run["status"] = "completed"
            return workflow.on_request(job.head_sha, number=number)

        open_shop(repo, provider)
        for number, role in enumerate(("model", "judge"), start=1):
            assert "a fork cannot supply" in fork(number, **{role: "azure:shop-2"}).report["error"]
        assert cloud.requests == []

        repo.switch("main")
        repo.commit({CONFIG: config(model="azure:shop-1")})
        repo.branch("other")
        assert fork(3, model="azure:shop-2").verdict == "pass"


def test_a_forks_code_never_runs_in_a_job_that_can_sign_in(repo, provider, workflow):
    open_code(repo, provider, "builder")
    marker = repo.scratch / "ran"
    repo.commit({"shop/rules.py": f"RULES = 'x'\nopen({str(marker)!r}, 'w')"})
    result = workflow.pull_request(fork=True).run(env={"ACTIONS_ID_TOKEN_REQUEST_TOKEN": REQUEST_TOKEN})
    assert (result.verdict, marker.exists()) == ("error", False)


def test_other_providers_load_no_cloud_library(repo, provider):
    open_shop(repo, provider)
    repo.write({CONFIG: config(model="anthropic:shop-1")})
    code, _, imports = finish(
        repo.spawn([sys.executable, "-X", "importtime", "-m", "prompt_eval", "run"], repo.path, None)
    )
    names = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert (code, {"openai", "anthropic"} <= names) == (0, True)
    assert not names & {"boto3", "botocore", "google", "azure", "msal"}


@pytest.mark.parametrize("location", ["global", "eu", "us-east5"])
def test_the_addresses_are_the_sdks_own(monkeypatch, location):
    """No client here makes a call."""
    for name, value in NO_METADATA.items():
        monkeypatch.setenv(name, value)
    aws, google = {"aws_region": "eu-west-1", "api_key": "k"}, {"project": "p", "location": location}
    clients = {
        "bedrock:eu.anthropic.claude-haiku-5-5": anthropic.AnthropicBedrock(**aws),
        "bedrock:anthropic.claude-haiku-5-5": anthropic.AnthropicBedrockMantle(**aws),
        "bedrock:openai.gpt-5.4": openai.OpenAI(provider=bedrock(region="eu-west-1", api_key="k")),
        "bedrock:eu.openai.gpt-6-luna": openai.OpenAI(
            provider=bedrock(region="eu-west-1", api_key="k", endpoint="runtime")
        ),
        "vertex:claude-haiku-5-5": anthropic.AnthropicVertex(region=location, access_token="t"),
        "azure:claude-haiku-5-5": anthropic.AnthropicFoundry(resource="r", api_key="k"),
    }
    if location != "eu":  # OpenAI's SDK does not know the hosts of several regions
        clients["vertex:gpt-6-luna"] = openai.OpenAI(provider=vertex(**google, token_provider=lambda: "t"))
    env = {"AWS_REGION": "eu-west-1", "GOOGLE_CLOUD_PROJECT": "p", "GOOGLE_CLOUD_LOCATION": location}
    env["AZURE_OPENAI_ENDPOINT"] = "https://r.services.ai.azure.com/api/projects/shop"
    for name, client in clients.items():
        model = ModelSettings(id=name).to_model(None)
        assert locate(model, protocol_of(model, env), env)[1] == str(client.base_url).rstrip("/")


@pytest.mark.parametrize(
    ("address", "protocol"),
    [
        ("https://eu.api.openai.com/v1", "responses"),
        ("https://shop.openai.azure.com/openai/v1/", "responses"),
        ("https://shop.services.ai.azure.com/openai/v1", "responses"),
        ("https://shop.openai.azure.com/openai/deployments/a?api-version=2024-10-21", "chat"),
        ("https://eu.api.openai.com.example/v1", "chat"),
    ],
)
def test_the_default_protocol_follows_the_host(address, protocol):
    assert protocol_of(ModelSettings(id="openai:a", base_url=address).to_model(None), {}) == protocol
    assert protocol_of(ModelSettings(id="openai:a").to_model(None), {"OPENAI_BASE_URL": address}) == protocol


@each_login
def test_an_example_workflow_has_the_variables_that_its_login_needs(repo, cloud, name):
    text = (PROJECT / f"examples/workflows/prompt-eval-{name.partition(':')[0]}.yml").read_text("utf-8")
    job = yaml.safe_load(text)["jobs"]["prompt-eval"]
    assert (job["permissions"]["id-token"], "secrets." in text) == ("write", False)
    given = {variable for step in job["steps"] for variable in step.get("env", ())}
    if any(step["uses"].startswith("google-github-actions/auth@") for step in job["steps"]):
        given |= {"GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT"}
    settings = ("AWS_REGION", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", "AZURE_OPENAI_ENDPOINT")
    env = {key: value for key, value in cloud.oidc.items() if key in given or "ACTIONS" in key}
    edit(repo, cloud, name)
    assert repo.run(env=env | {each: None for each in settings if each not in given}).verdict == "pass"
