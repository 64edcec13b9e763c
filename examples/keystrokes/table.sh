#!/usr/bin/env bash
# Six rows of Killourhy and Maxion's table. Each subject's template is fitted once.
exec assay sweep "$(dirname "$0")/experiment.yaml" --minimize eer.eer \
  --over distance.algorithm=scaled_manhattan,nearest_mahalanobis,outlier_count,mahalanobis,manhattan,euclidean "$@"
