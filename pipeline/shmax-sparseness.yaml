# Figure 6B for LAYER3, at a small scale: does SHMAX's PMI follow its sparseness?
name: shmax-sparseness
images:
  uiuc: {path: uiuc}
  photos: {path: imagenet_sample}
stimuli:
  textures: {use: texture_pairs, images: uiuc, per_family: 10}
  natural: {use: photographs, images: photos, count: 1000}
models:
  SHMAX:
    use: shmax
    penalty: [0.15, 0.15, $penalty]
    train: {stimuli: natural, size: 128}
    seed: $seed
    layers: [LAYER3]
sweep:
  penalty: [0.02, 0.1, 0.25, 0.45]
  seed: [0, 1, 2]
measure:
  modulation: {stimuli: textures}
  sparseness: {stimuli: natural}
analyses:
  sparseness: {use: sparseness_fit}
  sparsest against densest:
    use: contrast
    first: {where: {penalty: 0.45}}
    second: {where: {penalty: 0.02}}
    alternative: greater
