// Package languages classifies a point by the nearest class mean.
package languages

import (
	"cmp"
	"math"
	"slices"

	"assay/sdk/go/assay"
)

// Centre is the mean of one class.
type Centre struct {
	Label string
	Mean  []float64
	Count int
}

// Centres gives the mean of each class.
func Centres(x assay.Many[[]float64], label assay.Many[string]) (centres []Centre) {
	for i, point := range x.All() {
		at := slices.IndexFunc(centres, func(c Centre) bool { return c.Label == label.At(i) })
		if at < 0 {
			at, centres = len(centres), append(centres, Centre{Label: label.At(i), Mean: make([]float64, len(point))})
		}
		centre := &centres[at]
		centre.Count++
		for axis, value := range point {
			centre.Mean[axis] += (value - centre.Mean[axis]) / float64(centre.Count)
		}
	}
	return centres
}

// Metric is a Minkowski distance.
type Metric struct {
	assay.Params
	Power float64 `default:"2" range:"1,4"`
}

// Nearest gives the label of the nearest centre.
func Nearest(x []float64, centres []Centre, metric Metric) string {
	distance := func(centre Centre) (sum float64) {
		for axis, value := range x {
			sum += math.Pow(math.Abs(value-centre.Mean[axis]), metric.Power)
		}
		return sum
	}
	return slices.MinFunc(centres, func(a, b Centre) int { return cmp.Compare(distance(a), distance(b)) }).Label
}
