"""`onnx-matrix envs`."""

import time
from typing import Annotated

import typer
from typer import Argument, Option

from onnx_matrix.cli.console import write

app = typer.Typer(help="See or free the installed environments.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
def list_environments() -> None:
    """List the installed releases, least recently used first."""
    from onnx_matrix.environments.store import GB, Store, disk_usage

    store = Store()
    releases = store.releases()
    lines = [f"{'release':32}{'environments':>13}{'size':>10}  last used"] if releases else ["No environment is built."]
    for release in releases:
        used = "in use" if release.in_use else time.strftime("%Y-%m-%d %H:%M", time.localtime(release.last_used))
        lines.append(f"{release.name:32}{release.environments:13}{release.bytes / GB:7.1f} GB  {used}")
    total, cached = sum(release.bytes for release in releases), disk_usage(store.root / "cache")
    lines.append(f"{total / GB:.1f} GB of environments and {cached / GB:.1f} GB of cached results in {store.root}")
    write("".join(f"{line}\n" for line in lines))


@app.command()
def prune(
    releases: Annotated[list[str] | None, Argument(metavar="[RELEASE]...", help="As `envs list` names them.")] = None,
    disk_budget: Annotated[
        str | None, Option(metavar="SIZE", help="Keep the most recently used that fit this.")
    ] = None,
    cache: Annotated[bool, Option("--cache", help="Empty the cache of exports and runs too.")] = False,
) -> None:
    """Remove these releases, or all that no run is using. Their locks stay, so they are rebuilt as they were."""
    from onnx_matrix.api import store
    from onnx_matrix.planning.notation import size

    budget = size(disk_budget, "--disk-budget") if disk_budget else 0
    said = store.prune(releases or (), budget=budget, results=cache)
    write("".join(f"{line}\n" for line in said or ["Nothing to remove."]))
