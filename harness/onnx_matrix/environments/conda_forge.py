"""Solve for conda-forge's packages, print them, and install them if there is a prefix. `node.py` has uv run this.

python conda_forge.py CACHE PREFIX DATE SPEC...
"""

import asyncio
import os
import sys
from datetime import datetime

import rattler


async def main(cache: str, prefix: str, date: str, *specs: str) -> None:
    alias = os.environ.get("CONDA_CHANNEL_ALIAS")
    records = await rattler.solve(
        [f"{alias.rstrip('/')}/conda-forge" if alias else "conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache),
        virtual_packages=rattler.VirtualPackage.detect(),
        exclude_newer=datetime.fromisoformat(f"{date}T23:59:59Z") if date else None,
    )
    if prefix:
        packages = os.path.join(cache, "packages")
        await rattler.install(records, prefix, cache_dir=packages, execute_link_scripts=False, show_progress=False)
    print(*(f"{record.name.normalized} =={record.version} {record.build}" for record in records), sep="\n")
    sys.stdout.flush()
    # rattler's threads may crash an interpreter that is shutting down: https://github.com/PyO3/pyo3-async-runtimes/issues/40
    os._exit(0)


if __name__ == "__main__":
    try:
        asyncio.run(main(*sys.argv[1:]))
    except Exception as error:
        sys.exit(f"error: {error}")
