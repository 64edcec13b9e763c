package web

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"html/template"
	"image"
	"image/color"
	"image/png"
	"math"
	"strconv"
	"strings"

	"assay/internal/dataset/media"
	"assay/internal/export"
	"assay/internal/fault"
	"assay/internal/format"
)

const (
	thumbnailSide, pictureSide = 128, 1024
	mostSoundSeconds           = 60
	mostSoundFrames            = 3_000_000
	mostMaskPixels             = 1 << 25
)

// A preview is a value as a person looks at it.
type preview struct {
	Text           string
	Picture, Sound template.URL
	Height, Width  int // of a picture's array

	mask *format.NDArray
}

// previewOf shows pictures at most side pixels wide. A rate above 0 says that an array may be sound.
func previewOf(t *format.Type, row []byte, side, rate int) *preview {
	value := format.Decode(t, row)
	if file, isFile := value.(format.FileValue); isFile {
		array, err := media.Decode(file.Data)
		if value = array; err != nil {
			return &preview{Text: fmt.Sprintf("a %s file of %d bytes", file.Suffix, len(file.Data))}
		}
		rate, _ = media.SampleRate(bytes.NewReader(file.Data))
	}
	array, isArray := value.(format.NDArray)
	switch text, isText := value.(string); {
	case isText:
		return &preview{Text: clip(text, side*2)}
	case t.Holds(format.Opaque) || !isArray && len(row) > 1<<16:
		return &preview{Text: fmt.Sprintf("%s, %d bytes", t, len(row))}
	case !isArray || array.Kind.Complex() && len(row) < 1<<12 || len(array.Shape) < 2 && array.Len() <= 16:
		return &preview{Text: clip(string(export.JSON(t, row)), side*2)}
	}
	p, rank := &preview{Text: fmt.Sprint(array.Kind, array.Shape)}, len(array.Shape)
	switch {
	case array.Len() == 0 || array.Kind.Complex():
	case rate > 0 && (rank == 1 || rank == 2 && array.Shape[1] <= 8):
		if side > thumbnailSide {
			p.Sound = inline("audio/wav", soundOf(array, rate))
		}
	case rank == 2 || rank == 3 && array.Shape[2] <= 4:
		p.Picture, p.Height, p.Width = inline("image/png", pictureOf(array, side)), array.Shape[0], array.Shape[1]
		if rank == 2 && array.Kind == format.Bool {
			p.mask = &array
		}
	case rank == 1 && side > thumbnailSide && array.Len() < 1<<12 && t.Kind != format.File:
		p.Text = clip(string(export.JSON(t, row)), side)
	}
	return p
}

func inline(kind string, content []byte) template.URL {
	return template.URL("data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(content))
}

func element(a format.NDArray, i int) float64 {
	if a.Kind == format.Bool {
		return float64(a.Data[i])
	}
	return format.Float(a.Kind, a.At(i))
}

func rangeOf(a format.NDArray) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for i := range a.Len() {
		if x := element(a, i); !math.IsNaN(x) && !math.IsInf(x, 0) {
			low, high = min(low, x), max(high, x)
		}
	}
	return low, high
}

// pictureOf stretches all but bytes and bools to their own range.
func pictureOf(a format.NDArray, side int) []byte {
	low, high := 0.0, 255.0
	if a.Kind == format.Bool {
		high = 1
	} else if a.Kind != format.Uint8 {
		low, high = rangeOf(a)
	}
	height, width := a.Shape[0], a.Shape[1]
	channels, step := a.Len()/(height*width), (max(height, width)+side-1)/side
	picture := image.NewRGBA(image.Rect(0, 0, (width+step-1)/step, (height+step-1)/step))
	for y := 0; y < height; y += step {
		for x := 0; x < width; x += step {
			level := func(channel int) uint8 {
				if channels < 3 {
					channel = 0
				}
				return uint8(255 * min(1, max(0, (element(a, (y*width+x)*channels+channel)-low)/max(high-low, 1e-300))))
			}
			picture.SetRGBA(x/step, y/step, color.RGBA{level(0), level(1), level(2), 255})
		}
	}
	var file bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, picture) // only an empty picture fails
	return file.Bytes()
}

// soundOf gives the start of the first channel as a WAV file, at a comfortable level.
func soundOf(a format.NDArray, rate int) []byte {
	low, high := rangeOf(a)
	frames, channels := min(a.Shape[0], mostSoundSeconds*rate, mostSoundFrames), a.Len()/a.Shape[0]
	samples := make([]int16, frames)
	for i := range samples {
		samples[i] = int16(40000 * (element(a, i*channels) - (low+high)/2) / max(high-low, 1e-300))
	}
	var file []byte
	for _, part := range []any{
		[]byte("RIFF"), uint32(36 + 2*frames), []byte("WAVEfmt "), uint32(16), uint16(1), uint16(1), uint32(rate), uint32(2 * rate), uint16(2), uint16(16),
		[]byte("data"), uint32(2 * frames), samples,
	} {
		file, _ = binary.Append(file, binary.LittleEndian, part)
	}
	return file
}

// runsOf writes a mask as the brush reads it: its height, its width, and the lengths of its runs, the first of which is false.
func runsOf(mask format.NDArray) string {
	runs, length, now := []string{strconv.Itoa(mask.Shape[0]), strconv.Itoa(mask.Shape[1])}, 0, byte(0)
	for _, pixel := range mask.Data {
		if pixel != now {
			runs, length, now = append(runs, strconv.Itoa(length)), 0, pixel
		}
		length++
	}
	return strings.Join(append(runs, strconv.Itoa(length)), " ")
}

func maskOf(text string) (format.NDArray, error) {
	mask, refusal := format.NDArray{Kind: format.Bool}, fault.New(fault.Invalid, "the mask cannot be read").WithHint("reload the page, and paint it again")
	for i, word := range strings.Fields(text) {
		n, err := strconv.Atoi(word)
		if err != nil || n < 0 || n > mostMaskPixels-len(mask.Data) {
			return mask, refusal
		} else if i < 2 {
			mask.Shape = append(mask.Shape, n)
		} else {
			mask.Data = append(mask.Data, bytes.Repeat([]byte{byte(i % 2)}, n)...)
		}
	}
	if len(mask.Shape) < 2 || len(mask.Data) != mask.Shape[0]*mask.Shape[1] {
		return mask, refusal
	}
	return mask, nil
}
