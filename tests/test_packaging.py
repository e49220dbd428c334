import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ("scheduler", "fetcher", "ingest", "observers", "crawler", "extension")
FOR_DEVELOPERS = shutil.ignore_patterns("__pycache__", "node_modules")


def test_the_wheel_holds_every_file_under_the_one_import_name(tmp_path):
    source = tmp_path / "source"
    for folder in ("pricewire", *FOLDERS):
        shutil.copytree(ROOT / folder, source / folder, ignore=FOR_DEVELOPERS)
    expected = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {name if name.startswith("pricewire/") else f"pricewire/{name}" for name in expected}
