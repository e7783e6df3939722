#!/usr/bin/env bash
# Has promtool check the Prometheus text. Arguments go to Bazel.
set -euo pipefail

cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Installing Debian's package would start a server, so only the tool is taken out of it.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/filch
PATH+=:$cache
if ! command -v promtool >/dev/null; then
  if ! (cd "$scratch" && apt-get -qq download prometheus); then
    echo "Could not fetch promtool. Run apt-get update, or put promtool on the PATH." >&2
    exit 1
  fi
  dpkg -x "$scratch"/prometheus_*.deb "$scratch/package"
  install -D "$scratch/package/usr/bin/promtool" "$cache/promtool"
fi

bazel run "$@" //tests/prometheus:expose >"$scratch/metrics"
promtool check metrics <"$scratch/metrics"

# promtool accepts an empty text and repeated series.
grep -v '^#' "$scratch/metrics" | sed 's/ [^ ]*$//' | LC_ALL=C sort >"$scratch/series"
if LC_ALL=C uniq -d "$scratch/series" | grep .; then
  echo "Those series are repeated." >&2
  exit 1
fi
echo "promtool accepts $(wc -l <"$scratch/series") series"
