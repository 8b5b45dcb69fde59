#!/usr/bin/env bash
# Fills the folder $1 with what counting instructions on an emulated Pi needs: QEMU 10, its counting
# plugin, and an arm64 Python with the runtime's libraries. For Debian 12 with gcc and micromamba.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
mkdir -p "$1"
cd "$1"

micromamba create --yes --quiet --prefix "$PWD/qemu" --channel conda-forge "qemu-execve-aarch64=10"
gcc -O2 -shared -fPIC "$here/count.c" -o count.so

"$here/../../../.ci/arm-root" bookworm arm64 root

python3 -m pip install --quiet --upgrade --target site --only-binary :all: --python-version 3.11 \
    --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 \
    --platform manylinux2014_aarch64 -c "$here/../../../constraints.txt" ai-edge-litert numpy pillow
