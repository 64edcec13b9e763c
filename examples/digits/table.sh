#!/usr/bin/env bash
# The table published with optdigits, for k = 1 to 11. The neighbours are found once.
# That table scores every k on the test set; tuning.yaml shows how to choose one without doing so.
exec assay sweep "$(dirname "$0")/optdigits.yaml" --over guess.k=1..11 --show score.accuracy,score.correct "$@"
