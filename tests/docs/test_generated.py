"""Generated files match the declarations, and the declarations explain themselves."""

import subprocess
import sys

import pytest

from restante.schema.core.errors import CODES
from restante.schema.core.limits import LIMITS
from restante.schema.core.registry import REGISTRY
from restante.schema.generate import reference
from restante.schema.generate.json_schema import input_schema, output_schema
from tests.tools import generate


def test_generated_files_are_current():
    # In a process of its own, like `make generate`: other tests declare codes and limits.
    script = "from tests.tools.generate import outdated; print(*outdated())"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=generate.ROOT, capture_output=True, text=True
    )
    assert (done.stdout.strip(), done.stderr) == ("", ""), "Run `make generate`."


def test_generating_repairs_and_removes_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(generate, "ROOT", tmp_path)
    monkeypatch.setattr(generate, "GENERATED", {"pages": reference.pages})
    generate.main()
    edited, stray = tmp_path / "pages/message.md", tmp_path / "pages/gone.md"
    edited.write_text("edited")
    stray.write_text("of a namespace that is no more")
    assert set(generate.outdated()) == {edited, stray}
    generate.main()
    assert "| `to` | list of string, 1 to 100 entries | required |" in edited.read_text()
    assert not stray.exists()


@pytest.mark.parametrize("operation", REGISTRY.operations(), ids=lambda op: op.versioned_name)
def test_operations_and_their_fields_are_described(operation):
    assert operation.description
    for schema in input_schema(operation), output_schema(operation):
        assert [p for p, field, _ in reference.fields(schema) if not field.get("description")] == []


def test_error_codes_and_limits_are_described():
    assert [name for name, code in CODES.items() if not code.meaning] == []
    assert [name for name, limit in LIMITS.items() if not limit.help] == []
