package assay

import "encoding/json"

// Plot is a result that is drawn.
type Plot struct {
	Title  string   `json:"title"`
	X      Axis     `json:"x"`
	Y      Axis     `json:"y"`
	Series []Series `json:"series"`
}

// Axis describes one direction of a Plot.
type Axis struct {
	Label      string   `json:"label"`
	Scale      string   `json:"scale,omitempty"`      // "linear", "log" or "probit"
	Categories []string `json:"categories,omitempty"` // names of the positions 0, 1, 2...
}

// Series is a run of points.
type Series struct {
	Name string  `json:"name"`
	Kind string  `json:"kind,omitempty"` // "line", "steps", "scatter" or "bar"
	X    Numbers `json:"x"`
	Y    Numbers `json:"y"`
}

// Numbers are coordinates. One that is not finite leaves a gap.
type Numbers []float64

// MarshalJSON implements json.Marshaler.
func (n Numbers) MarshalJSON() ([]byte, error) {
	values := make([]*float64, len(n))
	for i, value := range n {
		if finite(value) {
			values[i] = &n[i]
		}
	}
	return json.Marshal(values)
}
