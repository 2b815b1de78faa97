"""The GraphQL API, generated from the Registry.

`schemas` builds it from `types` and `fields`. `restante.app.graphql` runs requests on it.
"""

from graphql import print_schema

from restante.schema.generate.graphql.schemas import default_schemas


def sdl() -> str:
    """Queries, mutations and subscriptions as one schema."""
    return print_schema(default_schemas().all) + "\n"
