"""A push: objects are checked and stored first, then refs move under the space's lock."""

from collections.abc import Sequence
from typing import NamedTuple

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.binding import writes_after
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.staging import Staging
from restante.resolvers.engine.unit import Unit
from restante.resolvers.git.intake import check_targets, store_pack, take_pack
from restante.resolvers.git.merging import Merge, add_pack, apply_merge, prepare_merge
from restante.resolvers.git.repositories import SQL, TYPE, Pack, details_of, open_for_push, packs_of
from restante.resolvers.git.runner import GitRunner
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.core.models import Ref
from restante.schema.operations.git import repositories as git
from restante.schema.operations.git.repositories import BRANCHES, GitPush, PushArguments, RefUpdate
from restante.storage.postgres.database import Row


class _Checked(NamedTuple):
    repository: str
    peeled: dict[str, str]
    pack: Pack | None = None
    merge: Merge | None = None


async def _compare(context: Context, repository: Resource, updates: Sequence[RefUpdate]) -> Row:
    """Require that the refs may move as they stand now. Gives the repository's details."""
    rows = await context.fetch(SQL.named_refs, repository.id, [each.name for each in updates])
    current = {name: oid for name, oid in rows}  # noqa: C416
    [details] = await details_of(context, [repository])
    for index, update in enumerate(updates):
        if (oid := current.get(update.name)) != update.old:
            raise git.REF_CONFLICT(
                f"{quoted(update.name)} {f'is now at {oid}' if oid else 'does not exist'}. "
                "Fetch, and push again.",
                field=f"updates.{index}.old",
                data={"name": update.name, "oid": oid},
            )
        if oid and not update.new and update.name == BRANCHES + details["default_branch"]:
            raise errors.CONSTRAINT_CONFLICT(
                "The default branch cannot be deleted. Choose another with git.configure first.",
                field=f"updates.{index}.new",
            )
    added = sum(bool(each.new) - bool(each.old) for each in updates)
    if details["ref_count"] + added > git.REFS.default:
        raise errors.LIMIT_EXCEEDED(
            f"A repository may have {git.REFS.default} refs. Delete some.", field="updates"
        )
    return details


def _check_room(details: Row, size: int) -> None:
    if details["size"] + size > git.REPOSITORY_BYTES.default:
        raise errors.LIMIT_EXCEEDED(
            f"A repository may hold {git.REPOSITORY_BYTES.default} bytes outside LFS. "
            "Start another, and keep large files in LFS."
        )


async def _check(staging: Staging, arguments: PushArguments) -> _Checked:
    repository = await open_for_push(staging, arguments.id)
    details = await _compare(staging, repository, arguments.updates)
    if not any(update.new for update in arguments.updates):
        return _Checked(repository.id, {})
    git_runner = staging.services.part(GitRunner)
    async with git_runner.place(staging.caller.subject):
        packs = await packs_of(staging, repository)
        async with git_runner.repository(packs) as folder:
            pushed = await take_pack(folder, staging.body) if staging.body else None
            peeled = await check_targets(folder, arguments.updates)
            if pushed is None:
                return _Checked(repository.id, peeled)
            _check_room(details, pushed.stat().st_size)
            pack = await store_pack(staging, pushed)
        return _Checked(repository.id, peeled, pack, await prepare_merge(staging, packs))


async def _refuse_nesting(unit: Unit, repository: str, created: list[str]) -> None:
    """Git keeps refs as files, so no clone could hold both `a` and `a/b`."""
    above = {name[:at]: name for name in created for at, c in enumerate(name) if c == "/"}
    rows = await unit.fetch(SQL.named_refs, repository, list(above))
    clashes = [(name, above[name]) for name, _ in rows]
    for outer, inner in clashes or await unit.fetch(SQL.ref_below, repository, created):
        raise errors.CONSTRAINT_CONFLICT(
            f"{quoted(outer)} and {quoted(inner)} cannot both exist. Pick another name.",
            field="updates",
        )


async def _default_branch(unit: Unit, details: Row, created: list[str]) -> str:
    """The first push of branches decides it."""
    usual: str = details["default_branch"]
    pushed = [name.removeprefix(BRANCHES) for name in created if name.startswith(BRANCHES)]
    if not pushed or await unit.fetch(SQL.named_refs, details["id"], [BRANCHES + usual]):
        return usual
    return next(name for name in (usual, "master", *pushed) if name in pushed)


@writes_after(_check, git.PUSH)
async def push(unit: Unit, arguments: PushArguments, checked: _Checked) -> GitPush:
    id = checked.repository  # and not the path, which may name another repository by now
    repository = await open_for_push(unit, id)
    details = await _compare(unit, repository, arguments.updates)
    unit.refs.append(Ref(id=id))
    changes = [
        (each.name, each.old, each.new, checked.peeled.get(each.new or ""))
        for each in arguments.updates
        if each.old != each.new
    ]
    if not changes:
        return GitPush(repository=id, changed=0, seq=None)
    created = [name for name, old, _, _ in changes if old is None]
    branch = await _default_branch(unit, details, created)
    seq = unit.publish(TYPE, "pushed", id, repository.parent)
    item = (seq, unit.caller.subject, unit.now)
    await unit.fetch(SQL.move_refs, id, *zip(*changes, strict=True), *item, branch)
    if created:
        await _refuse_nesting(unit, id, created)
    if checked.pack:
        _check_room(details, checked.pack.data.size)
        await add_pack(unit, id, checked.pack)
        unit.charge(checked.pack.data.size, repository.row.owner)
    if checked.merge:
        await apply_merge(unit, id, checked.merge)
    return GitPush(repository=id, changed=len(changes), seq=seq)
