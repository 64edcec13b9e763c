package runner

import (
	"testing"

	"assay/internal/format"
)

func TestEachItemHasItsOwnFile(t *testing.T) {
	file := func(text string) any { return format.FileValue{Suffix: ".txt", Data: []byte(text)} }
	for _, language := range []string{"py", "R", "go"} {
		t.Run(language, func(t *testing.T) {
			p := conformingProject(t, language)
			task := p.task("scribble")
			shard := p.shard(task, file("a"), file("b"), file("c"))
			p.equal(p.run(task, shard), "[input.txt a 0 input.txt b 0 input.txt c 0]")

			shard.Count, shard.Arguments[0].Index = 2, []int32{1, 1}
			p.mentions(p.run(task, shard).values[1], " b ")
		})
	}
}
