#!/usr/bin/env bash
# Runs each fuzz test in turn, since go test takes only one at a time.
#
#   scripts/fuzz.sh DURATION
set -euo pipefail
cd "$(dirname "$0")/.."

for package in $(go list ./...); do
  for name in $(go test -list '^Fuzz' "$package" | grep '^Fuzz' || true); do
    echo "== $package $name"
    go test -run '^$' -fuzz "^$name\$" -fuzzminimizetime 100x -fuzztime "${1:?give a duration, such as 10s}" "$package"
  done
done
