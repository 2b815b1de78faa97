#!/usr/bin/env bash
# The tests of search by meaning run real models from the user's cache, and skip those it lacks.
source "$(dirname "$0")/../lib.sh"

.venv/bin/python -c '
from restante.app.server.settings import Settings
from restante.resolvers.search.models._prepare import prepare
from tests.support.embeddings import REAL_MODELS

for model in REAL_MODELS:
    print(model)
    prepare(model, Settings().model_cache)'
