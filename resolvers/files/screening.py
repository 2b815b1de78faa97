"""A text file that holds a secret is refused and never redacted, since files stay byte-exact."""

from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import aclosing

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.screening import policy_of
from restante.resolvers.files import contents
from restante.resolvers.files.contents import Content
from restante.resolvers.scanning.arguments import refusal
from restante.resolvers.scanning.streams import START_BYTES, encoding_of, first_finding
from restante.schema.operations.admin.secrets import SCANNED_BYTES


async def _screen(context: Context, start: bytes, blocks: AsyncIterable[bytes], field: str) -> None:
    policy, encoding = await policy_of(context), encoding_of(start)
    if encoding and (found := await first_finding(policy, blocks, encoding, field)):
        raise refusal([found])


async def screen_bytes(context: Context, data: bytes, field: str) -> None:
    async def blocks() -> AsyncGenerator[bytes]:
        yield data

    if (await policy_of(context)).mode != "off":
        await _screen(context, data, blocks(), field)


async def screen_content(context: Context, content: Content, field: str) -> None:
    """Of a binary file only the start is read."""
    if (await policy_of(context)).mode != "off":
        services = context.services
        start = await contents.read(services, content, 0, START_BYTES)
        async with aclosing(contents.stream(services, content, 0, SCANNED_BYTES.default)) as blocks:
            await _screen(context, start, blocks, field)
