package plot

import (
	"fmt"
	"math"
	"slices"
)

// A page is only so many points wide. These bound a drawing's time and size, whatever the plot's.
const (
	mostDrawnPoints = 50_000
	mostDrawnSeries = 2000
	mostDrawnSide   = 200 // cells of a heatmap
	longestTitle    = 70
)

// thinned gives as much of a plot as a page can show. Its title says what cannot be seen to be missing.
func (p *Plot) thinned() *Plot {
	thin, note := *p, ""
	if h := p.Heatmap; h != nil && max(len(h.Values), h.width()) > mostDrawnSide {
		thin.Heatmap, note = h.pooled(), " (means of cells)"
	}
	if len(p.Series) > mostDrawnSeries {
		thin.Series, note = spaced(p.Series, mostDrawnSeries), fmt.Sprintf(" (%d of %d series)", mostDrawnSeries, len(p.Series))
	}
	points := 0
	for _, series := range thin.Series {
		points += len(series.X)
	}
	if points > mostDrawnPoints {
		thin.Series = slices.Clone(thin.Series)
		for i, series := range thin.Series {
			thin.Series[i] = series.outline(max(len(series.X)*mostDrawnPoints/points, 16))
		}
	}
	thin.Title = tidy(p.Title, longestTitle-len(note)) + note
	return &thin
}

// spaced picks some of a list, evenly.
func spaced[T any](all []T, most int) []T {
	if len(all) <= most {
		return all
	}
	picked := make([]T, most)
	for i := range picked {
		picked[i] = all[i*len(all)/most]
	}
	return picked
}

// outline keeps the ends, the lowest and the highest of each stretch of a series, and a gap if it has one, so that no
// spike is lost. A scatter has no stretches, and keeps the first point in each cell of a fine grid when it is painted.
func (s Series) outline(most int) Series {
	if len(s.X) <= most || s.Kind == Scatter {
		return s
	}
	whole, stretches := s, most/4
	s.X, s.Y = nil, nil
	for n := range stretches {
		from, to := n*len(whole.X)/stretches, (n+1)*len(whole.X)/stretches
		low, high, gap := from, from, from
		for i := from; i < to; i++ {
			switch y := whole.Y[i]; {
			case !finite(y) || !finite(whole.X[i]):
				gap = i
			case !finite(whole.Y[low]):
				low, high = i, i
			case y < whole.Y[low]:
				low = i
			case y > whole.Y[high]:
				high = i
			}
		}
		kept := []int{from, low, high, gap, to - 1}
		slices.Sort(kept)
		for _, i := range slices.Compact(kept) {
			s.X, s.Y = append(s.X, whole.X[i]), append(s.Y, whole.Y[i])
		}
	}
	return s
}

// pooled gives each block of cells the mean of its finite ones, and the labels of its first row and column.
func (h *Heatmap) pooled() *Heatmap {
	height, width := min(len(h.Values), mostDrawnSide), min(h.width(), mostDrawnSide)
	pooled := &Heatmap{Rows: spacedLabels(h.Rows, len(h.Values)), Columns: spacedLabels(h.Columns, h.width()), Counts: h.Counts}
	for i := range height {
		rows, means := h.Values[i*len(h.Values)/height:(i+1)*len(h.Values)/height], make(Numbers, width)
		for j := range means {
			mean, count := 0.0, 0.0
			for _, row := range rows {
				for _, value := range row[j*len(row)/width : (j+1)*len(row)/width] {
					if finite(value) {
						count++
						mean += value/count - mean/count
					}
				}
			}
			if means[j] = mean; count == 0 {
				means[j] = math.NaN()
			}
		}
		pooled.Values = append(pooled.Values, means)
	}
	return pooled
}

// spacedLabels numbers the positions where there are no labels.
func spacedLabels(labels []string, count int) []string {
	if len(labels) > 0 {
		return spaced(labels, mostDrawnSide)
	}
	for i, kept := 0, min(count, mostDrawnSide); i < kept; i++ {
		labels = append(labels, fmt.Sprint(i*count/kept))
	}
	return labels
}
