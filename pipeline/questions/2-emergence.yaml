name: emergence
images:
  uiuc: {path: ../uiuc}
  caltech101: {path: ../caltech101}
stimuli:
  pairs: {use: texture_pairs, images: uiuc, per_family: 8}
  objects: {use: labelled_photographs, images: caltech101}
models:
  SmCNN:
    use: smcnn
    train: {stimuli: objects, size: 128, precision: bfloat16, epochs: 10, stop_after: $epoch}
sweep:
  epoch: [0, 1, 2, 3, 5, 7, 10]
analyses:
  emergence: {use: trend, over: epoch}
measure:
  modulation: {stimuli: pairs}
