name: own
images:
  uiuc: {path: ../uiuc}
stimuli:
  tiles: {use: mylab:scrambled, images: uiuc, per_family: 8, options: {side: $side}}
models:
  smooth: {use: mylab:smooth_resnet}
sweep:
  side: [4, 16]
measure:
  modulation: {stimuli: tiles}
  own:
    d_prime: {use: mylab:d_prime, stimuli: tiles}
