"""Clones and fetches."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from restante.resolvers.access.authorizer import Need, allowed
from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.locate import space_of
from restante.resolvers.git import program, wire
from restante.resolvers.git.repositories import Ref, details_of, open_repository, packs_of, refs_of
from restante.resolvers.git.runner import GitRunner
from restante.schema.core.limits import MIB
from restante.schema.core.registry import validate_arguments
from restante.schema.operations.git import repositories as git
from restante.schema.operations.identity.whoami import covers_operation


async def admit_reader(
    executor: Executor, name: str, token: str | None
) -> tuple[Context, Resource]:
    """The repository, if the token's holder or, without a token, anyone may read it now."""
    validate_arguments(git.RepositoryArguments, {"id": name})
    if token is None:
        context = await executor.context(await space_of(executor.services.database, name) or 0)
    else:
        context = await executor.admit(git.GET, token=token)
    return context, await open_repository(context, name)


async def advertise(context: Context, repository: Resource, version: int) -> bytes:
    if version == 2:
        return wire.CAPABILITIES_V2
    [details] = await details_of(context, [repository])
    return wire.fetch_advertisement(await refs_of(context, repository), details["default_branch"])


async def _may_push(context: Context, repository: Resource) -> bool:
    caller = context.caller
    may_write = allowed(caller, await context.grants(), repository) >= Need.WRITE
    return may_write and covers_operation(caller.ceiling.operations, git.PUSH.name)


async def _require_reachable(folder: Path, request: bytes, refs: Sequence[Ref]) -> None:
    """A commit may have been forced away because it held a secret."""
    if others := wire.wanted(request).difference(ref.oid for ref in refs):
        listing = ("rev-list", "--max-count=1", "--ignore-missing", "--stdin", "--not", "--all")
        if await program.run(folder, *listing, given="\n".join([*others, ""]).encode()):
            raise git.INVALID_GIT_REQUEST(
                "No ref leads to a commit that this fetch needs, so only those who may push get "
                "it. If a ref has just moved, fetch again."
            )


async def upload_pack(
    context: Context,
    repository: Resource,
    request: bytes,
    version: int,
    send: Callable[[bytes], Awaitable[None]],
) -> None:
    """Answer one round of a fetch."""
    [details] = await details_of(context, [repository])
    branch, refs = details["default_branch"], await refs_of(context, repository)
    if version == 2 and wire.asks_for_refs(request):
        await send(wire.ref_listing(request, refs, branch))
        return
    git_runner, arguments = (
        context.services.part(GitRunner),
        ("upload-pack", "--stateless-rpc", "."),
    )
    try:
        async with (
            git_runner.place(context.caller.subject),
            git_runner.repository(await packs_of(context, repository), branch, refs) as folder,
        ):
            if not await _may_push(context, repository):
                await _require_reachable(folder, request, refs)
            async with program.running(
                folder, *arguments, given=request, version=version
            ) as output:
                while block := await output.read(MIB):
                    await send(block)
    except program.GitError as error:
        raise git.INVALID_GIT_REQUEST(f"Git refused the fetch ({error}).") from None
