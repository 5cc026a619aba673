import pytest

from onnx_matrix import UsageError
from onnx_matrix.records.secrets import Secrets, without_credentials


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("pkg @ git+https://name:TOKEN@host/x@main", "pkg @ git+https://****@host/x@main"),
        ("https://TOKEN@host/simple", "https://****@host/simple"),
        ("'https://me@corp.example:p@ss@host:8/a'", "'https://****@host:8/a'"),
        ("https://host/a.whl?v=1&private_token=TOKEN#sha", "https://host/a.whl?v=1&private_token=****#sha"),
        ("https://host/a?X-Amz-Signature=TOKEN", "https://host/a?X-Amz-Signature=****"),
        ("git+ssh://git@host/x", None),
        ("https://host/@scope/x and a @ b", None),
    ],
)
def test_an_address_loses_its_credentials(text, shown):
    assert without_credentials(text) == str(UsageError(text)) == (shown or text)


@pytest.mark.parametrize(
    "name", ["HF_TOKEN", "OPENAI_API_KEY", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "GH_PAT", "UV_INDEX_X_PASSWORD"]
)
def test_a_secret_variables_value_is_hidden_however_it_is_spelt(monkeypatch, name):
    monkeypatch.setenv(name, "s3cr3t/+\\x")
    assert Secrets().hide("a s3cr3t/+\\x, s3cr3t%2F%2B%5Cx, 's3cr3t/+\\\\x'") == "a ****, ****, '****'"


@pytest.mark.parametrize("name", ["TOKENIZERS_PARALLELISM", "MAX_NEW_TOKENS", "HF_TOKEN_PATH", "PWD", "KEYBOARD"])
def test_other_variables_stay(monkeypatch, name):
    monkeypatch.setenv(name, "harmless")
    assert Secrets().hide("harmless") == "harmless"


def test_the_password_of_an_index_is_hidden_outside_its_address_too(monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:hunter%402@host/simple")
    assert Secrets().hide("me hunter@2") == "me ****"


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("--api-key abc --size 224", "--api-key **** --size 224"),
        ("--hf_token=abc hub.password=x", "--hf_token=**** hub.password=****"),
        ("--use-auth-token --size 224", None),
        ("--max-new-tokens 1000000 --tokenizer bert-base --pad-token-id 0 --num-tokens 8", None),
    ],
)
def test_secret_arguments(words, shown):
    assert " ".join(Secrets(words.split()).hide_arguments(words.split())) == (shown or words)
