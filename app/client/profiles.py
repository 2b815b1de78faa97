"""Local profiles: one private file for each identity, with its key and its server."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, count
from pathlib import Path

from restante.app.client.errors import INVALID_PROFILE, PROFILE_REQUIRED
from restante.flush import flush_file
from restante.schema.codec import unb64
from restante.schema.core.errors import RestanteError, quoted
from restante.schema.core.names import fold_handle


@dataclass(frozen=True, kw_only=True)
class Profile:
    """`name` is what `--as` takes: the handle, unless an earlier profile has that name."""

    name: str = ""
    server: str
    space: str
    handle: str
    subject: str
    role: str = "member"
    key: str = field(repr=False)
    # The server's public key for receipts. It also tells one server's data from another's.
    receipt_key: str | None = None


def config_folder() -> Path:
    if folder := os.environ.get("MSG_CONFIG_DIR"):
        return Path(folder).expanduser().absolute()
    return default_config_folder()


def default_config_folder() -> Path:
    import platformdirs  # a few milliseconds that MSG_CONFIG_DIR and MSG_TOKEN can save

    return platformdirs.user_config_path("restante", appauthor=False)


def private_folder(name: str) -> Path:
    """A folder in the configuration that only this user can enter."""
    folder = config_folder() / name
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    folder.chmod(0o700)
    return folder


@contextmanager
def draft(folder: Path, text: str) -> Iterator[Path]:
    """A complete, flushed 0600 file in `folder`, for the block to link or rename into place."""
    path = folder / f".draft-{os.urandom(8).hex()}"
    try:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(text.encode())
            file.flush()
            flush_file(file.fileno())
        yield path
    finally:
        path.unlink(missing_ok=True)
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            flush_file(descriptor)
        finally:
            os.close(descriptor)


def _text(profile: Profile) -> str:
    members = asdict(profile)
    del members["name"]  # the file's name is the profile's, so renaming the file renames it
    return json.dumps(members, indent=2) + "\n"


def _read(path: Path) -> Profile:
    try:
        members = json.loads(path.read_bytes())
        profile = Profile(name=path.stem, **members)
        keys = [profile.key, *filter(None, [profile.receipt_key])]
        if any(not isinstance(value, str) for key, value in members.items() if value is not None):
            raise ValueError
        if any(len(unb64(key)) != 32 for key in keys):
            raise ValueError
    except (OSError, ValueError, TypeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged"
        raise RestanteError(
            INVALID_PROFILE, f"Cannot read the profile {path}: {cause}. Restore or remove it."
        ) from None
    return profile


def _paths() -> list[Path]:
    return sorted((config_folder() / "profiles").glob("[!.]*.json"), key=lambda path: path.stem)


def all_profiles() -> list[Profile]:
    return [_read(path) for path in _paths()]


def readable_profiles() -> list[Profile]:
    """Leaves damaged files out, for work that one of them should not hold up."""
    profiles = []
    for path in _paths():
        with suppress(RestanteError):
            profiles.append(_read(path))
    return profiles


def add_profile(profile: Profile) -> Profile:
    """Save under the first free name. No existing file is ever replaced."""
    for saved in readable_profiles():
        if (saved.key, saved.receipt_key) == (profile.key, profile.receipt_key):
            return saved
    folder = private_folder("profiles")
    in_space = [f"{profile.handle}.{profile.space}"] if profile.space != "main" else []
    names = chain([profile.handle], in_space, (f"{profile.handle}.{n}" for n in count(2)))
    with draft(folder, _text(profile)) as path:
        while True:
            name = next(names)
            with suppress(FileExistsError):
                os.link(path, folder / f"{name}.json")
                break
    return replace(profile, name=name)


def update_profile(profile: Profile) -> None:
    folder = private_folder("profiles")
    with draft(folder, _text(profile)) as path:
        path.replace(folder / f"{profile.name}.json")


def select_profile(name: str | None, server: str | None = None) -> Profile:
    """The profile with this name, or the only one. `server` settles a handle that two have."""
    paths = _paths()
    if name is None and len(paths) == 1:
        return _read(paths[0])
    if name is not None:
        wanted = fold_handle(name)
        namesakes = [profile for profile in readable_profiles() if profile.handle == wanted]
        on_server = [profile for profile in namesakes if profile.server == server]
        if len(on_server) == 1:
            return on_server[0]
        for path in paths:
            if path.stem.lower() == wanted:
                return _read(path)
        if len(namesakes) == 1:
            return namesakes[0]
    names = ", ".join(path.stem for path in paths)
    if not paths:
        message = (
            f"There is no profile in {config_folder()}. Set MSG_TOKEN, or make a profile with "
            "`msg admin agent add NAME` where the server runs, or with `msg join` elsewhere."
        )
    elif name is None:
        message = f"There are several profiles. Pick one with --as or MSG_AS: {names}."
    else:
        message = f"There is no profile {quoted(name)}. Pick one of: {names}."
    raise RestanteError(PROFILE_REQUIRED, message)
