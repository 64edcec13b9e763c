blocks:
  gallery: {inputs: {x: train.pixels, y: train.label}}
  nearest: {inputs: {x: test.pixels, model: gallery}}
  guess: {inputs: {labels: nearest}}
  score: {inputs: {predicted: guess, truth: test.label}}
