name: statistics
images:
  uiuc: {path: ../uiuc}
models:
  ResNet-18: {use: timm, name: resnet18.a1_in1k}
stimuli:
  pairs: {use: texture_pairs, images: uiuc, per_family: 8, without: $group, noise_from: synthesis}
sweep:
  group: [[], marginal, spectral, linear_position, linear_scale,
          energy_position, energy_orientation, energy_scale, energy,
          [marginal, spectral, linear_scale, energy]]
analyses:
  cause: {use: ablation, over: group}
measure:
  modulation: {stimuli: pairs}
