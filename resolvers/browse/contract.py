from functools import cache

from restante.resolvers.engine.binding import reads
from restante.resolvers.engine.context import Context
from restante.schema.core import errors
from restante.schema.core.registry import REGISTRY
from restante.schema.generate import json_schema
from restante.schema.operations.browse import contract
from restante.schema.operations.browse.contract import OperationCatalogue, OperationSchema


@cache
def _catalogue() -> OperationCatalogue:
    return contract.OPERATIONS.load_result(
        {
            "digest": json_schema.contract_digest(),
            "operations": [json_schema.describe(operation) for operation in REGISTRY.catalogue()],
            "not_modified": False,
        }
    )


@reads(contract.OPERATIONS)
async def operations(_: Context, arguments: contract.CatalogueArguments) -> OperationCatalogue:
    catalogue = _catalogue()
    if arguments.known_digest == catalogue.digest:
        return OperationCatalogue(digest=catalogue.digest, operations=None, not_modified=True)
    return catalogue


@reads(contract.SCHEMA)
async def schema(_: Context, arguments: contract.SchemaArguments) -> OperationSchema:
    operation = REGISTRY.find_versioned(arguments.operation)
    if operation.local_only:
        raise errors.LOCAL_ONLY(field="operation")
    return contract.SCHEMA.load_result(
        {
            "operation": json_schema.describe(operation),
            "input": json_schema.input_schema(operation),
            "output": json_schema.output_schema(operation),
        }
    )
