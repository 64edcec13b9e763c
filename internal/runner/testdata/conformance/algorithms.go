// Package algorithms holds the functions of the conformance suite, in Go.
package algorithms

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"assay/sdk/go/assay"
)

type part struct {
	Name string
	Box  []float64
}

type everything struct {
	Flag     bool
	Small    int8
	Wide     int
	Unsigned uint32
	Single   float32
	Number   float64
	Z        complex128
	Text     string
	Blob     []byte
	Fixed    [2][3]int32
	Grid     assay.Array[float32]
	Perhaps  *int64 `assay:"maybe"`
	Names    []string
	Parts    []part
}

func echo(x everything) everything { return x }

func corner(x assay.Array[float64]) float64 { return x.Data[2] }

type scaling struct {
	assay.Params
	By    float64 `default:"2" range:"0.5,8,log"`
	Times int     `default:"1"`
	Sign  string  `default:"plus" choices:"plus,minus"`
}

func scale(x float64, offset *float64, p scaling) float64 {
	x *= map[string]float64{"plus": 1, "minus": -1}[p.Sign] * p.By * float64(p.Times)
	if offset != nil {
		x += *offset
	}
	return x
}

//assay:batch 2
func sizes(x assay.Batch[float64]) assay.Batch[float64] {
	for i := range x {
		x[i] += 100 * float64(len(x))
	}
	return x
}

func words(text string) iter.Seq[string] { return slices.Values(strings.Fields(text)) }

type centre = assay.Opaque[map[string]float64]

func fit(x assay.Many[[]float64]) centre {
	total := 0.0
	for _, each := range x.All() {
		total += each[1]
	}
	return centre{Value: map[string]float64{"mean": total / float64(x.Len())}}
}

func centred(x assay.Batch[float64], centre centre) assay.Batch[float64] {
	for i := range x {
		x[i] -= centre.Value["mean"]
	}
	return x
}

type summary struct {
	Count int
	Last  string
	Curve assay.Plot
}

//assay:analyzer
func summarise(x assay.Many[string]) summary {
	curve := assay.Series{X: []float64{0, 1}, Y: []float64{float64(x.Len()), math.NaN()}}
	return summary{x.Len(), x.At(x.Len() - 1), assay.Plot{Title: "Lengths", Series: []assay.Series{curve}}}
}

//assay:analyzer
func extremes(x assay.Many[float64]) map[string]float64 {
	least, most := math.Inf(1), math.Inf(-1)
	for _, each := range x.All() {
		least, most = min(least, each), max(most, each)
	}
	return map[string]float64{"least": least, "most": most}
}

func draw(x int, rng *rand.Rand) float64 { return float64(x) + rng.Float64() }

func stamp(file assay.File, p struct {
	assay.Params
	Weights assay.File
},
) (assay.File, error) {
	var words []string
	for _, path := range []string{string(file), string(p.Weights)} {
		text, err := peek(path)
		if err != nil {
			return "", err
		}
		words = append(words, filepath.Base(path), text)
	}
	out := filepath.Join(os.TempDir(), "out.txt")
	return assay.File(out), os.WriteFile(out, []byte(strings.Join(words, " ")), 0o600)
}

var earlier []string

func scribble(file assay.File) (string, error) {
	path, left := string(file), 0
	for _, each := range earlier {
		if _, err := os.Stat(each); err == nil {
			left++
		}
	}
	earlier = append(earlier, path)
	names, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*"))
	for i := range names {
		names[i] = filepath.Base(names[i])
	}
	text, err := peek(path)
	for _, each := range []string{path, filepath.Join(filepath.Dir(path), ".beside")} {
		err = errors.Join(err, os.WriteFile(each, []byte("scribble"), 0o600))
	}
	return fmt.Sprint(strings.Join(names, " "), " ", text, " ", left), err
}

func spoil(how int, model assay.File) (string, error) {
	text, err := peek(string(model))
	if how == 1 {
		err = errors.Join(err, os.WriteFile(string(model), []byte("x"), 0o600))
	} else if how == 2 {
		err = errors.Join(err, os.Remove(string(model)))
	}
	return filepath.Base(string(model)) + " " + text, err
}

func spoil_all(how int, members assay.Many[assay.File]) (_ string, failed error) {
	var texts []string
	for _, each := range members.All() {
		text, err := spoil(how, each)
		texts, failed = append(texts, text), errors.Join(failed, err)
	}
	return strings.Join(texts, " "), failed
}

func peek(path string) (string, error) {
	text, err := os.ReadFile(path)
	return string(text), err
}

func divide(x int) float64 {
	if x == 0 {
		panic("nothing to divide by")
	}
	return 1 / float64(x)
}

func inverse(x int) float64 {
	fmt.Println("at", x)
	return divide(x)
}

func inverses(x assay.Batch[int]) (results assay.Batch[float64]) {
	for _, each := range x {
		results = append(results, divide(each))
	}
	return results
}

func countdown(x int) iter.Seq[float64] {
	return func(yield func(float64) bool) { _ = yield(divide(x)) && yield(divide(x-1)) }
}

func short(x assay.Batch[int]) assay.Batch[int] { return x[1:] }

func fragile(x int) int {
	if x == 7 {
		os.Exit(7)
	}
	return x
}

func train(x int, checkpoint assay.Checkpoint) string {
	state := filepath.Join(checkpoint.Folder, "state")
	if text, err := peek(state); err == nil {
		return text
	}
	assay.Log(1, map[string]float64{"loss": 0.5})
	_ = os.WriteFile(state, []byte("committed"), 0o600)
	checkpoint.Commit()
	_ = os.WriteFile(state, []byte("lost"), 0o600)
	os.Exit(x)
	return ""
}

//assay:version 3
//assay:unrepeatable
func marked(x int) int { return x }
