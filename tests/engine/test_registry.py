import subprocess
import sys

FIRST_CALLS = """
from concurrent.futures import ThreadPoolExecutor
from restante.schema.core.registry import REGISTRY

with ThreadPoolExecutor(8) as threads:
    print(*{found.name for found in threads.map(REGISTRY.find, ["transfer.open"] * 8)})
"""


def test_threads_may_all_load_a_namespace_at_once():
    ran = subprocess.run([sys.executable, "-c", FIRST_CALLS], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("transfer.open\n", "")
