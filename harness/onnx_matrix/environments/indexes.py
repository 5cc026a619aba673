"""Of the user's settings for uv and pip, those that say where packages come from and how to reach it."""

import configparser
import json
import os
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import msgspec
from msgspec.structs import replace
from platformdirs import site_config_dir, user_config_path

from onnx_matrix.environments.spec import Index
from onnx_matrix.records.errors import SetupError

_UV_VARIABLES = re.compile(
    r"UV_(INDEX_.+_(USERNAME|PASSWORD)|INDEX_STRATEGY|INSECURE_HOST|KEYRING_PROVIDER|NATIVE_TLS|SYSTEM_CERTS|OFFLINE"
    r"|HTTP_.+|REQUEST_TIMEOUT|CONCURRENT_.+|CREDENTIALS_DIR|(GITHUB|AUTH|NO_HF)_TOKEN|API_KEY|.+_ENDPOINT_URL|GIT_LFS"
    r"|.*PROXY.*|.*MIRROR.*|PYTHON_(INSTALL_DIR|DOWNLOADS.*)|CUDA_DRIVER_VERSION|AMD_GPU_ARCHITECTURE)"
)
_UV_KEYS = re.compile(
    "index-strategy|no-index|keyring-provider|native-tls|system-certs|offline|no-proxy|python-downloads"
)
# These may hold a credential, so they reach uv as variables.
_UV_KEYS_AS_VARIABLES = {
    "http-proxy": "HTTP_PROXY",
    "https-proxy": "HTTPS_PROXY",
    "python-install-mirror": "UV_PYTHON_INSTALL_MIRROR",
    "python-downloads-json-url": "UV_PYTHON_DOWNLOADS_JSON_URL",
}
_PIP_KEYS_AS_VARIABLES = (
    ("cert", "SSL_CERT_FILE"),
    ("client-cert", "SSL_CLIENT_CERT"),
    ("proxy", "HTTP_PROXY"),
    ("proxy", "HTTPS_PROXY"),
)
_PATH_VARIABLES = ("SSL_CERT_FILE", "SSL_CLIENT_CERT", "NETRC", "UV_CREDENTIALS_DIR", "UV_PYTHON_INSTALL_DIR")
_TRUE = ("1", "true", "yes", "on", "y", "t")


def carried_over(first: Iterable[Index] = ()) -> tuple[str, dict[str, str]]:
    """A `uv.toml` with no credential in it, and uv's environment. The indexes `first` go before the user's."""
    variables = {k: v for k, v in os.environ.items() if not k.startswith("UV_") or _UV_VARIABLES.fullmatch(k)}
    indexes, named = list(first), list(_indexes_in_variables())
    links = [address(link, Path.cwd()) for link in os.environ.get("UV_FIND_LINKS", "").split(",") if link]
    settings: dict[str, Any] = {"allow-insecure-host": []}
    filed: list[Index] = []
    for path, table in _uv_tables():
        try:
            filed += indexes_in(table, path.parent)
            links += [address(link, path.parent) for link in table.get("find-links", ())]
            settings["allow-insecure-host"] += table.get("allow-insecure-host", ())
        except (msgspec.ValidationError, TypeError) as error:
            raise SetupError(f"{path} has an index that uv would refuse ({error}): correct it") from error
        settings = {key: table[key] for key in filter(_UV_KEYS.fullmatch, table)} | settings
        variables = {name: table[key] for key, name in _UV_KEYS_AS_VARIABLES.items() if key in table} | variables
    for index in named:
        chosen = next((each for each in filed if each.name == index.url), None)
        url = chosen.url if chosen else address(index.url, Path.cwd())
        indexes.append(replace(chosen or index, url=url, default=index.default, explicit=False))
    indexes += filed
    _add_pips(_pip_settings(), indexes, links, settings, variables)
    if links:
        variables["UV_FIND_LINKS"] = ",".join(links)
    variables |= {name: os.path.abspath(variables[name]) for name in _PATH_VARIABLES if variables.get(name)}
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]
    return "\n".join([*lines, index_tables("index", indexes, variables)]), variables


def index_tables(title: str, indexes: Iterable[Index], variables: dict[str, str]) -> str:
    """TOML for the first index of each name, and the first default. Their credentials go into `variables`."""
    kept: dict[str, Index] = {}
    for number, index in enumerate(indexes):
        name, parts = index.name or f"unnamed-{number}", urlsplit(index.url)
        if index.default and any(other.default for other in kept.values()):
            if not index.name:
                continue
            index = replace(index, default=False, explicit=True)
        if name not in kept:
            kept[name] = replace(index, name=name, url=index.url.replace(parts.netloc, parts.netloc.split("@")[-1], 1))
            for part, value in (("USERNAME", parts.username), ("PASSWORD", parts.password)):
                if value:
                    variables.setdefault(f"UV_INDEX_{re.sub(r'[^A-Z0-9]', '_', name.upper())}_{part}", unquote(value))
    return "".join(
        f"[[{title}]]\n" + "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items())
        for table in msgspec.to_builtins(list(kept.values()))
    )


def indexes_in(table: dict[str, Any], folder: Path) -> list[Index]:
    """The indexes in a table of uv's settings, in uv's order."""
    found = [*table.get("index", ()), *({"url": url} for url in table.get("extra-index-url", ()))]
    found += [{"url": table["index-url"], "default": True}] if "index-url" in table else []
    return [replace(index, url=address(index.url, folder)) for index in msgspec.convert(found, list[Index])]


def address(place: str, folder: Path) -> str:
    """An address as it is, and a path from `folder` as an address: uv runs elsewhere."""
    if "://" in place or place.startswith("${"):
        return place
    return Path(os.path.abspath(folder / os.path.expanduser(place.removeprefix("file:")))).as_uri()


def _indexes_in_variables() -> Iterator[Index]:
    for variable in ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_INDEX_URL"):
        default, text = variable in ("UV_DEFAULT_INDEX", "UV_INDEX_URL"), os.environ.get(variable, "")
        for word in filter(None, [text.strip()] if default else text.split()):
            name = re.match(r"([\w.-]+)=", word)
            yield Index(word[name.end() :], name[1], default) if name else Index(word, default=default)


def _uv_tables() -> Iterator[tuple[Path, dict[str, Any]]]:
    """The project's settings, the user's and the system's. `uv pip` puts the `pip` table of each before them all."""
    if os.environ.get("UV_CONFIG_FILE"):
        places = [[Path(os.environ["UV_CONFIG_FILE"]).absolute()]]
    elif os.environ.get("UV_NO_CONFIG", "").lower() in _TRUE:
        places = []
    else:
        user = [os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"]
        system = [*(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
        if os.name == "nt":
            user, system = [os.environ.get("APPDATA", "")], [os.environ.get("PROGRAMDATA", "")]
        upwards = (Path.cwd(), *Path.cwd().parents)
        places = [[folder / name for folder in upwards for name in ("uv.toml", "pyproject.toml")]]
        places += [[Path(folder, "uv", "uv.toml") for folder in folders] for folders in (user, system)]
    found: list[tuple[Path, dict[str, Any]]] = []
    for paths in places:
        tables = [(path, table) for path in paths if (table := _uv_table(path)) is not None]
        # The root of a workspace speaks for its members.
        roots = [path.parent for path, table in tables if "workspace" in table][:1]
        found += [pair for pair in tables if pair[0].parent in roots][:1] + tables[:1]
    yield from ((path, table["pip"]) for path, table in found if isinstance(table.get("pip"), dict))
    yield from found


def _uv_table(path: Path) -> dict[str, Any] | None:
    try:
        table: Any = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError:
        return None
    except ValueError as error:
        if path.name == "pyproject.toml":
            return None
        raise SetupError(f"{path} is not valid TOML ({error}): correct it") from error
    for key in ("tool", "uv") if path.name == "pyproject.toml" else ():
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else None


def _pip_settings() -> dict[str, str]:
    """What `pip install` would use here."""
    name, chosen = "pip.ini" if os.name == "nt" else "pip.conf", os.environ.get("PIP_CONFIG_FILE", "")
    folders: list[str | Path] = [*site_config_dir("pip", False, multipath=True).split(os.pathsep), "/etc"]
    if not os.path.exists(chosen):
        folders += [Path.home() / ("pip" if os.name == "nt" else ".pip"), Path.home() / ".config" / "pip"]
        folders.append(user_config_path("pip", False, roaming=True))
    folders.append(os.environ.get("VIRTUAL_ENV") or sys.prefix)
    files = configparser.RawConfigParser(strict=False)
    files.optionxform = _pip_key  # type: ignore[method-assign, assignment]
    for path in [] if chosen == os.devnull else [*(os.path.join(folder, name) for folder in folders), chosen]:
        try:
            files.read(path)
        except (configparser.Error, ValueError) as error:
            raise SetupError(f"pip's settings in {path} can't be read: correct them") from error
    pairs = [pair for section in ("global", "install") if section in files for pair in files.items(section)]
    pairs += [(_pip_key(key[4:]), value) for key, value in os.environ.items() if key.startswith("PIP_")]
    return {key: value for key, value in pairs if value}


def _pip_key(name: str) -> str:
    return name.lower().replace("_", "-").removeprefix("--").removeprefix("default-")


def _add_pips(
    pip: dict[str, str], indexes: list[Index], links: list[str], settings: dict[str, Any], variables: dict[str, str]
) -> None:
    """pip's settings count where uv has none of its own."""

    def places(key: str) -> list[str]:
        """pip passes over a folder that isn't there."""
        urls = [address(place, Path.cwd()) for place in pip.get(key, "").split()]
        return [url for url in urls if not url.startswith("file:") or os.path.exists(url2pathname(urlsplit(url).path))]

    links += places("find-links")
    if not any(index.default for index in indexes):
        if all(index.explicit for index in indexes):
            # pip takes the best version of all its indexes. An index that was given to uv keeps uv's safer rule.
            settings.setdefault("index-strategy", "unsafe-best-match" if places("extra-index-url") else "first-index")
            settings.setdefault("no-index", not indexes and pip.get("no-index", "").lower() in _TRUE)
        indexes += map(Index, places("extra-index-url"))
        indexes += [Index(address(url, Path.cwd()), default=True) for url in pip.get("index-url", "").split()]
    settings["allow-insecure-host"] += pip.get("trusted-host", "").split()
    if pip.get("keyring-provider") in ("import", "subprocess"):
        settings.setdefault("keyring-provider", "subprocess")
    for key, name in _PIP_KEYS_AS_VARIABLES:
        if key in pip and name.lower() not in variables:
            variables.setdefault(name, os.path.expanduser(pip[key]))
    with suppress(KeyError, ValueError):
        variables.setdefault("UV_HTTP_TIMEOUT", str(max(30, round(float(pip["timeout"])))))
