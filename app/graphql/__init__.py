"""GraphQL over HTTP and WebSockets, and its runtime.

`engine` takes a request through `documents` (parse, measure, validate), `plan` (select, cost) and
`execution`.
"""
