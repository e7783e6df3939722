#!/usr/bin/env bash
# The installed benchmark. `filch-bench --help` lists the options.
set -euo pipefail

programs=$(dirname "$(realpath "$0")")/../libexec/filch

for argument in "$@"; do
  if [[ $argument == --peers || $argument == --all-builds ]]; then
    echo "filch-bench: $argument builds more programs, so it needs tools/bench in a checkout" >&2
    exit 2
  fi
done

if [[ ${1-} == latency ]]; then
  exec -a "filch-bench latency" "$programs/latency" --runner="$programs/latency-runner" "${@:2}"
fi
exec -a filch-bench "$programs/driver" --runner="serial:C:$programs/serial-runner" \
  --runner="filch:installed:$programs/filch-runner" "$@"
