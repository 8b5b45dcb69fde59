"""A static page that runs standalone models on LiteRT.js, and works offline."""

import hashlib
import json
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw

from convert.packaging.standalone.build import Standalone
from edge_runtime import EdgeBayesError
from edge_runtime.files import file_hash

PAGE = Path(__file__).with_name("page")
LITERT_VERSION = "2.5.3"
WASM = [f"litert_wasm{kind}_internal.{end}" for kind in ("", "_compat") for end in ("js", "wasm")]
# Each npm package's SHA-256, and its files by the names that the page has for them.
PACKAGES = {
    "core": (
        "a97660833e9e7e1063c95e12016718881240b14f7438728a2f62785e912d30fd",
        {"core.js": "dist/index.js"} | {name: f"wasm/{name}" for name in WASM},
    ),
    "wasm-utils": (
        "ce2a1f8379c067be49e59752e5a7f40db6be09f6e497f0f11e59f17b515366a7",
        {"wasm-utils.js": "dist/index.js"},
    ),
}
NOTICE = f"LiteRT.js {LITERT_VERSION}, by Google LLC, under the Apache License 2.0.\n"


def write_folder(folder: Path, models: Sequence[Standalone]) -> None:
    """Write the page, LiteRT.js and the models into the empty `folder`."""
    shutil.copytree(PAGE, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    _fetch_litert(folder / "litert")
    for model in models:
        (folder / model.file_name).write_bytes(model.content)
    listed = [model.manifest | {"file": model.file_name} for model in models]
    (folder / "models.json").write_text(json.dumps(listed, indent=2))
    for side in (192, 512):
        _icon(side).save(folder / f"icon-{side}.png")

    files = sorted(path for path in folder.rglob("*") if path.is_file())
    # A phone fetches the page anew only when the worker's text has changed.
    version = hashlib.sha256("".join(map(file_hash, files)).encode()).hexdigest()[:16]
    names = [path.relative_to(folder).as_posix() for path in files]
    head = f"const VERSION = {json.dumps(version)};\nconst FILES = {json.dumps(names)};\n"
    worker = folder / "worker.js"
    worker.write_text(head + worker.read_text())


def _fetch_litert(folder: Path) -> None:
    """Fetch LiteRT.js through npm, so that the user's own registry, proxy and cache apply."""
    if not (npm := shutil.which("npm")):
        raise EdgeBayesError("the page needs LiteRT.js, which is fetched with npm; install Node.js")
    folder.mkdir()
    (folder / "NOTICE.txt").write_text(NOTICE)
    for package, (checksum, files) in PACKAGES.items():
        name = f"@litertjs/{package}@{LITERT_VERSION}"
        with tempfile.TemporaryDirectory() as scratch:
            command = [
                npm,
                "pack",
                name,
                "--prefer-offline",
                "--ignore-scripts",
                "--loglevel=error",
            ]
            done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
            archive = next(Path(scratch).glob("*.tgz"), None)
            if done.returncode or not archive:
                cause = " ".join(done.stderr.splitlines()[:2])
                raise EdgeBayesError(f"npm could not fetch {name}: {cause}")
            if file_hash(archive) != checksum:
                raise EdgeBayesError(f"{name}: npm gave a file with the wrong checksum")
            with tarfile.open(archive) as tar:
                for own, packed in files.items():
                    member = tar.extractfile(f"package/{packed}")
                    assert member
                    # A browser cannot resolve a package's name.
                    content = member.read().replace(b'"@litertjs/wasm-utils"', b'"./wasm-utils.js"')
                    (folder / own).write_bytes(content)


def _icon(side: int) -> Image.Image:
    icon = Image.new("RGB", (1024, 1024), "#0b3d6b")
    draw = ImageDraw.Draw(icon)
    draw.ellipse((230, 280, 794, 744), outline="white", width=56)
    draw.ellipse((410, 430, 614, 594), fill="#ffd600")
    return icon.resize((side, side), Image.Resampling.LANCZOS)
