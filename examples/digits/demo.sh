#!/usr/bin/env bash
# Runs the digits experiment in a store of its own, so that the first run always starts from nothing.
set -euo pipefail
cd "$(dirname "$0")/../.."
ASSAY_HOME=$(mktemp -d)
export ASSAY_HOME
trap 'rm -rf "$ASSAY_HOME"' EXIT

show() {
  printf '\n# %s\n$ %s\n' "$1" "${*:2}"
  "${@:2}"
}

show "The first run computes everything, and saves a plot." \
  assay run examples/digits/experiment.yaml --output demo-results --plots png,svg
show "The second computes nothing." \
  assay run examples/digits/experiment.yaml
show "Another k would reuse the neighbours." \
  assay plan examples/digits/experiment.yaml --set guess.k=5
printf '\nThe confusion matrix is in demo-results/score.confusion.png\n'
printf 'To see your own runs in a browser, run `assay ui`. For a server filled with the examples, run `assay demo`.\n'
printf 'After `make demo`, the command is .venv/bin/assay.\n'
