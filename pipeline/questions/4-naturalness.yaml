name: naturalness
images:
  uiuc: {path: ../uiuc}
models:
  ResNet-18: {use: timm, name: resnet18.a1_in1k}
stimuli:
  pairs: {use: texture_pairs, images: uiuc, per_family: 8, naturalness: $level, noise_from: synthesis}
sweep:
  level: [0, 0.1, 0.2, 0.4, 0.7, 1]
analyses:
  sensitivity: {use: neurometric, over: level}
measure:
  modulation: {stimuli: pairs}
