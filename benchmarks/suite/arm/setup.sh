#!/usr/bin/env bash
# Fills the folder $1 with what counting instructions on an emulated Pi needs: QEMU 10, its counting
# plugin, and an arm64 Python with the runtime's libraries. For Debian 12 with gcc and micromamba.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
mkdir -p "$1"/apt/{lists,cache/archives}/partial
cd "$1"

micromamba create --yes --quiet --prefix "$PWD/qemu" --channel conda-forge "qemu-execve-aarch64=10"
gcc -O2 -shared -fPIC "$here/count.c" -o count.so

touch apt/status
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Dir::State::lists="$PWD/apt/lists" -o Dir::State::status="$PWD/apt/status"
    -o Dir::Cache="$PWD/apt/cache")
"${apt[@]}" update
"${apt[@]}" --yes --no-install-recommends --download-only install python3.11 libstdc++6
for package in apt/cache/archives/*.deb; do dpkg-deb -x "$package" root; done

python3 -m pip install --quiet --upgrade --target site --only-binary :all: --python-version 3.11 \
    --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 \
    --platform manylinux2014_aarch64 -c "$here/../../../constraints.txt" ai-edge-litert numpy pillow
