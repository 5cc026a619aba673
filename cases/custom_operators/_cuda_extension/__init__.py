"""Build and load acme::butterfly, with its CUDA kernel where that can be compiled."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import torch

HERE = Path(__file__).resolve().parent


def load():
    """The device to compute on, and sentences that say what was built and which kernel that device uses."""
    toolkit = _toolkit() if torch.version.cuda else None
    on_gpu = toolkit is not None and _has_usable_gpu()
    sources, options = [str(HERE / "binding.cpp")], {}
    if toolkit:
        sources.append(str(HERE / "butterfly.cu"))
        options = {"extra_cflags": ["-DWITH_CUDA"], "extra_ldflags": [f"-Wl,-rpath,{toolkit}/lib64:{toolkit}/lib"]}
        os.environ["CUDA_HOME"] = str(toolkit)
        if not on_gpu:
            # There is no GPU to ask. Torch 1.9 and CUDA 13 both know this architecture.
            os.environ["TORCH_CUDA_ARCH_LIST"] = "7.5"
        built = "butterfly.cu was compiled and linked"
    else:
        reason = "there is no nvcc" if torch.version.cuda else "this build of torch has no CUDA"
        built = f"butterfly.cu was not compiled: {reason}"

    # Late, since it reads CUDA_HOME when it is imported.
    from torch.utils import cpp_extension

    cpp_extension.load("acme_butterfly", sources, is_python_module=False, **options)
    if on_gpu:
        return "cuda", [built, "the reference came from the CUDA kernel, on the GPU"]
    return "cpu", [built, "the reference came from the CPU kernel"]


def _toolkit():
    """The CUDA toolkit's folder, if it has nvcc."""
    home = os.environ.get("CUDA_HOME")
    if home:
        return Path(home) if Path(home, "bin", "nvcc").is_file() else None
    if not shutil.which("nvcc"):
        return None
    # It may be a shim, far from the toolkit, so ask it where it lives.
    said = subprocess.run(["nvcc", "--dryrun", "-E", HERE / "butterfly.cu"], capture_output=True, text=True)
    found = re.search(r"^#\$ _HERE_=(.+)$", said.stderr, re.MULTILINE)
    return Path(found[1]).parent if found else None


def _has_usable_gpu():
    """An old torch sees a newer GPU, and has no code for it."""
    if not torch.cuda.is_available():
        return False
    major, minor = torch.cuda.get_device_capability()
    return any(f"sm_{major}{older}" in torch.cuda.get_arch_list() for older in range(minor + 1))
