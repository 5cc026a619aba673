"""A run is published, and made inside other people's repositories."""

import subprocess
import uuid

import pytest

from mock_index import serving
from project import ONE, OPENCV5, script

pytestmark = pytest.mark.real


def test_no_secret_reaches_anything_that_is_written_or_printed(project):
    variable, argument, address = (uuid.uuid4().hex for _ in range(3))
    chatter = "print(sys.argv, os.environ['HF_TOKEN'])\nimport warnings\nNOTES = [sys.argv[2]]"
    fails = """
        warnings.warn('x' * 380 + sys.argv[2])
        if torch.jit.is_tracing():
            raise ValueError(os.environ['HF_TOKEN'])
        return x
    """
    project.write("leaky.py", f"# https://me:{address}@host.invalid/weights\n" + script(fails, chatter))
    tail = ("leaky.py", *ONE, "--verbose", "--", "--api-key", argument, "--size", "224")
    made = project.run(*tail, HF_TOKEN=variable)
    told = project.command("explain", "--out", "told", *tail, HF_TOKEN=variable)
    refused = project.command("run", "leaky.py", "--with", f"a b @ https://me:{address}@host.invalid/a")
    assert (made.cell().message, refused.code) == ("ValueError: ****", 2)
    assert made.run.cases["leaky"].arguments == ("--", "--api-key", "****", "--size", "224")
    written = [path.read_text() for path in (*made.folder.iterdir(), project.folder / "told" / "explanation.txt")]
    everything = "".join([*written, *(each.out + each.err for each in (made, told, refused))])
    assert [secret for secret in (variable, argument, address) if secret[:6] in everything] == []


def test_a_private_packages_token_is_in_no_run_repro_folder_or_store(project):
    store = project.own_store()
    project.model("unknown", "g (float[2] x) => (float[2] y) { a = Relu(x) y = Nonesuch(a) }")
    project.write("unknown.toml", 'kernels = "kernels.py"')
    with pytest.MonkeyPatch.context() as patch, serving(project.folder / "indexes", patch) as indexes:
        patch.undo()
        header = (
            f'# /// script\n# dependencies = ["own @ {indexes.signed(indexes.add("private", "own", "1.0"))}"]\n# ///'
        )
        project.write("kernels.py", f"{header}\nimport own\nprint(open(__file__).read())")
        made = project.run("unknown.onnx", "--runtime", OPENCV5, "--verbose")
        told = project.command("reduce", "unknown.onnx", "--runtime", OPENCV5, "--out", "bug")
    assert (made.verdict(), "repro.py fails by itself" in told.out) == ("fail load exception", True), told.out
    assert indexes.token not in made.out + made.err + told.out + told.err
    assert subprocess.run(["grep", "-rlF", indexes.token, store, made.folder, "bug"]).returncode == 1


def test_a_run_in_a_repository_changes_nothing_but_its_out(project):
    project.write("layers.py", "scale = 2")
    project.write("export.py", script("x * scale", "from layers import scale"))
    project.write("model.onnx", "theirs")
    project.write("requirements.txt", "theirs")
    project.write("pyproject.toml", '[tool.uv.pip]\noutput-file = "requirements.txt"')

    def git(*words):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *words]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    for words in (["init"], ["add", "."], ["commit", "-m", "Theirs"]):
        git(*words)
    assert project.command("run", "export.py", *ONE, "--out", "out", "--require-pass").code == 0
    assert git("status", "--porcelain", "--ignored") == "?? out/\n"
