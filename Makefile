PYTHON ?= python3
UV := .tools/uv/bin/uv
BIN := .venv/bin
INSTALLED := .venv/.installed

# Container images often set this. Each process that a test starts would then compile every import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: serve test lint generate bench

serve: $(INSTALLED)
	@exec $(BIN)/msg serve $(ARGS)

test: $(INSTALLED)
	$(BIN)/pytest -n 3 --dist worksteal -q -m "not slow" $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check . .dev/restante/*.py
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the files that follow from the Registry.
generate: $(INSTALLED)
	$(BIN)/python -m tests.tools.generate

bench: $(INSTALLED)
	$(BIN)/python -m tests.bench $(ARGS)

# Plants faults one at a time in a scratch copy, and shows which test catches each.
.PHONY: mutants
mutants: $(INSTALLED)
	$(BIN)/python -m tests.tools.mutants $(ARGS)

# Two servers on PostgreSQL and SeaweedFS under kill -9 and cut connections, then a checker.
.PHONY: chaos
chaos: $(INSTALLED)
	.ci/checks/chaos.sh --writes 100000 --rounds 5 --seconds 1800 $(ARGS)

# The long checks. tests/chaos/soak.sh lists the parts, which ARGS can name, and their bounds.
.PHONY: soak
soak: $(INSTALLED)
	tests/chaos/soak.sh $(ARGS)

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet --disable-pip-version-check "uv>=0.9"

$(INSTALLED): pyproject.toml uv.lock | $(UV)
	$(UV) sync --quiet --frozen --python $(PYTHON)
	@touch $@
