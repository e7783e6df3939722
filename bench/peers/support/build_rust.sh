#!/bin/bash
# Usage: build_rust.sh SOURCE MANIFEST OUTPUT
# Makes a static library with Debian's compiler and crates, whatever else is on the PATH.
set -euo pipefail

crate=$(mktemp -d)
trap 'rm -rf "$crate"' EXIT
cp "$1" "$crate/peer.rs"
cp "$2" "$crate/Cargo.toml"

CARGO_HOME=$crate RUSTC=/usr/bin/rustc /usr/bin/cargo build --quiet --release --offline \
  --manifest-path "$crate/Cargo.toml" \
  --config 'source.crates-io.replace-with="debian"' \
  --config 'source.debian.directory="/usr/share/cargo/registry"'
cp "$crate/target/release/libpeer.a" "$3"
